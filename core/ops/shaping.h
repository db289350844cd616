#pragma once
// Ops that give the same elements another shape or order.

#include <cornu/core/ops/axes.h>
#include <cornu/core/tensor.h>

namespace cornu::ops {

/// The elements in a new shape, of which one size may be -1 to have it worked out.
Tensor reshape(const Tensor& x, const Shape& newshape);
/// Axis i of the result is axis `axes[i]` of x. By default the axes are reversed.
Tensor transpose(const Tensor& x, const Axes& axes = {});
/// x with two axes exchanged.
Tensor swapaxes(const Tensor& x, int64_t axis1, int64_t axis2);
/// x with some axes moved, and the others in their order.
Tensor moveaxis(const Tensor& x, const Axes& source, const Axes& destination);
/// x with axes of size 1 at these places of the result.
Tensor expand_dims(const Tensor& x, const Axes& axis);
/// x without these axes of size 1; by default, without all such.
Tensor squeeze(const Tensor& x, const Axes& axis = {});
/// x repeated along new leading axes and along those of size 1.
Tensor broadcast_to(const Tensor& x, const Shape& shape);
/// x with the order reversed along these axes.
Tensor flip(const Tensor& x, const Axes& axis = {});
/// The same along axis 1, and along axis 0.
Tensor fliplr(const Tensor& x);
Tensor flipud(const Tensor& x);
/// x as a vector.
Tensor ravel(const Tensor& x);
/// x moved on by `shift` places along each axis, by default of the flattened tensor. What leaves one end enters the
/// other.
Tensor roll(const Tensor& x, const Sizes& shift, const Axes& axis = {});
/// x turned `k` times by a right angle, from the first of two axes towards the second.
Tensor rot90(const Tensor& array, int64_t k = 1, const Axes& axes = {0, 1});

}  // namespace cornu::ops
