#pragma once
// Blocks at a place that may be computed. `start_indices` has an integer scalar for each axis, and a block that does
// not lie wholly inside is an error.

#include <cornu/core/tensor.h>

namespace cornu::ops {

/// The block of that shape, in which -1 stands for all that follows a start that is a number.
Tensor slice(const Tensor& inputs, const Tensors& start_indices, const Ints& shape);
/// `inputs` with `updates` in place of the block of its shape.
Tensor slice_update(const Tensor& inputs, const Tensors& start_indices, const Tensor& updates);

}  // namespace cornu::ops
