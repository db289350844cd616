#pragma once
// Further ops that reduce axes, by default all of them; with `keepdims` the axes stay, with size 1.

#include <cornu/core/ops/axes.h>
#include <cornu/core/tensor.h>

#include <optional>

namespace cornu::ops {

/// The same as `max` and `min`.
Tensor amax(const Tensor& x, const Axes& axis = {}, bool keepdims = false);
Tensor amin(const Tensor& x, const Axes& axis = {}, bool keepdims = false);
/// The largest less the smallest.
Tensor ptp(const Tensor& x, const Axes& axis = {}, bool keepdims = false);
/// How many elements are not 0.
Tensor count_nonzero(const Tensor& x, const Axes& axis = {});
/// The mean, under weights that have x's shape or are a vector along the one axis.
Tensor average(const Tensor& x, const Axes& axis = {}, const Tensor& weights = {});

/// The value below which a share `q` of the elements lies, or NaN if one is. A vector of shares adds a first axis.
/// Between two elements the method is "linear", "lower", "higher", "midpoint" or "nearest".
Tensor quantile(const Tensor& x, const Tensor& q, const Axes& axis = {}, const std::string& method = "linear",
                bool keepdims = false);
/// The quantile at 0.5.
Tensor median(const Tensor& x, const Axes& axis = {}, bool keepdims = false);
/// The quantile at `q` / 100.
Tensor percentile(const Tensor& x, const Tensor& q, const Axes& axis = {}, const std::string& method = "linear",
                  bool keepdims = false);
/// The peak signal-to-noise ratio in decibels, over all elements of two tensors of one shape.
Tensor psnr(const Tensor& x1, const Tensor& x2, double max_val);

/// By default the root of the sum of squares. Along one axis `ord` may be any number or infinite, and along two 1, -1
/// or infinite, as in NumPy.
Tensor norm(const Tensor& x, std::optional<double> ord = std::nullopt, const Axes& axis = {}, bool keepdims = false);

}  // namespace cornu::ops
