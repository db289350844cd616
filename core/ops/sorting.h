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

}  // namespace cornu::ops
