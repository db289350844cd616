#pragma once
// Ops that send values to the places that indices name.

#include <cornu/core/tensor.h>

#include <optional>

namespace cornu::ops {

/// Zeros with each of `values` added at its place. The last axis of `indices` holds a place along the first axes of
/// `shape`; a negative index counts from the end, and one out of range is an error.
Tensor scatter(const Tensor& indices, const Tensor& values, const Shape& shape);
/// `inputs` with the updates at such places, where the last one wins; or combined with them by "add", "mul", "max" or
/// "min".
Tensor scatter_update(const Tensor& inputs, const Tensor& indices, const Tensor& updates,
                      const std::optional<std::string>& reduction = std::nullopt);

/// Row i combines the rows of `data` whose id is i. Other ids are left out, and a segment without rows is 0, the lowest
/// value, the highest or 1. The ids need not be sorted.
Tensor segment_sum(const Tensor& data, const Tensor& segment_ids, int64_t num_segments);
Tensor segment_max(const Tensor& data, const Tensor& segment_ids, int64_t num_segments);
Tensor segment_min(const Tensor& data, const Tensor& segment_ids, int64_t num_segments);
Tensor segment_prod(const Tensor& data, const Tensor& segment_ids, int64_t num_segments);

}  // namespace cornu::ops
