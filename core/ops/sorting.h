#pragma once
// Ops that order elements along an axis, or along the flattened tensor if the axis is `std::nullopt`.
// Indices are int32, and ties go to the first.

#include <cornu/core/tensor.h>

#include <optional>

namespace cornu::ops {

/// The index of the largest element, or of the first NaN.
Tensor argmax(const Tensor& x, std::optional<int64_t> axis = std::nullopt, bool keepdims = false);
/// The index of the smallest element, or of the first NaN.
Tensor argmin(const Tensor& x, std::optional<int64_t> axis = std::nullopt, bool keepdims = false);
/// The elements in ascending order, NaN last.
Tensor sort(const Tensor& x, std::optional<int64_t> axis = -1);
/// The indices that would sort x.
Tensor argsort(const Tensor& x, std::optional<int64_t> axis = -1);

struct TopK {
  Tensor values;
  Tensor indices;
};

/// The `k` largest along the last axis, in descending order whatever `sorted` says. NaN counts as the largest.
TopK top_k(const Tensor& x, int64_t k, bool sorted = true);
/// Whether fewer than `k` of a row's predictions are above the one for its target class.
Tensor in_top_k(const Tensor& targets, const Tensor& predictions, int64_t k);
/// Where each value would go in an ascending vector: on the "left" or the "right" of those that equal it.
Tensor searchsorted(const Tensor& sorted_sequence, const Tensor& values, const std::string& side = "left");
/// The number of each value's bin, between edges that ascend or descend. An edge belongs to the bin of larger values.
Tensor digitize(const Tensor& x, const Tensor& bins);

}  // namespace cornu::ops
