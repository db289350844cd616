#pragma once
// The steps of sequences that are shaped (batch, steps, ...).

#include <cornu/core/tensor.h>

namespace cornu::detail {

/// The shape of one step.
Shape without_steps(const Shape& sequences);
/// The mask of `sequences` with the steps first. One that does not fit is an error.
Tensor mask_by_step(const Tensor& mask, const Shape& sequences);

}  // namespace cornu::detail
