#pragma once
// Ops that reduce axes. By default they reduce all of them; with `keepdims` the axes stay, with size 1.

#include <cornu/core/ops/axes.h>
#include <cornu/core/tensor.h>

namespace cornu::ops {

/// The sum. Bools and bytes are counted in int32.
Tensor sum(const Tensor& x, const Axes& axis = {}, bool keepdims = false);
/// The product, in `dtype` if one is given.
Tensor prod(const Tensor& x, const Axes& axis = {}, bool keepdims = false, std::optional<DType> dtype = std::nullopt);
/// The arithmetic mean; NaN if there are no elements.
Tensor mean(const Tensor& x, const Axes& axis = {}, bool keepdims = false);
/// The mean squared distance from the mean.
Tensor var(const Tensor& x, const Axes& axis = {}, bool keepdims = false);
/// The square root of `var`.
Tensor std(const Tensor& x, const Axes& axis = {}, bool keepdims = false);
/// The largest of the elements and `initial`, without which there must be at least one element. NaN wins.
Tensor max(const Tensor& x, const Axes& axis = {}, bool keepdims = false, std::optional<double> initial = std::nullopt);
/// The smallest, in the same way.
Tensor min(const Tensor& x, const Axes& axis = {}, bool keepdims = false, std::optional<double> initial = std::nullopt);
/// Whether any element is true.
Tensor any(const Tensor& x, const Axes& axis = {}, bool keepdims = false);
/// Whether every element is true.
Tensor all(const Tensor& x, const Axes& axis = {}, bool keepdims = false);
/// log(sum(exp(x))), without overflow.
Tensor logsumexp(const Tensor& x, const Axes& axis = {}, bool keepdims = false);

struct Moments {
  Tensor mean;
  Tensor variance;
};

/// `mean` and `var` together.
Moments moments(const Tensor& x, const Axes& axes, bool keepdims = false);

}  // namespace cornu::ops
