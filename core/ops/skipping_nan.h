#pragma once
// Reductions and running totals that pass over NaN. Their arguments are those of the ops without the prefix.

#include <cornu/core/ops/axes.h>
#include <cornu/core/tensor.h>

namespace cornu::ops {

/// Of nothing but NaN these give 0 and 1.
Tensor nansum(const Tensor& x, const Axes& axis = {}, bool keepdims = false);
Tensor nanprod(const Tensor& x, const Axes& axis = {}, bool keepdims = false);
Tensor nancumsum(const Tensor& x, std::optional<int64_t> axis = std::nullopt,
                 std::optional<DType> dtype = std::nullopt);
Tensor nancumprod(const Tensor& x, std::optional<int64_t> axis = std::nullopt,
                  std::optional<DType> dtype = std::nullopt);

/// These give NaN.
Tensor nanmean(const Tensor& x, const Axes& axis = {}, bool keepdims = false);
Tensor nanvar(const Tensor& x, const Axes& axis = {}, bool keepdims = false);
Tensor nanstd(const Tensor& x, const Axes& axis = {}, bool keepdims = false);
Tensor nanmax(const Tensor& x, const Axes& axis = {}, bool keepdims = false);
Tensor nanmin(const Tensor& x, const Axes& axis = {}, bool keepdims = false);

/// These give -1.
Tensor nanargmax(const Tensor& x, std::optional<int64_t> axis = std::nullopt, bool keepdims = false);
Tensor nanargmin(const Tensor& x, std::optional<int64_t> axis = std::nullopt, bool keepdims = false);

}  // namespace cornu::ops
