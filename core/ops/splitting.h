#pragma once
// Ops that take a tensor apart.

#include <cornu/core/ops/axes.h>
#include <cornu/core/tensor.h>

namespace cornu::ops {

/// x cut into a number of equal pieces, or before each of a list of ascending positions.
Tensors split(const Tensor& x, const Sizes& indices_or_sections, int64_t axis = 0);
/// The same, but if the pieces can't be equal, the first ones are longer by 1.
Tensors array_split(const Tensor& x, const Sizes& indices_or_sections, int64_t axis = 0);
/// `split` along axis 0, along axis 1 or the only one, and along axis 2.
Tensors vsplit(const Tensor& x, const Sizes& indices_or_sections);
Tensors hsplit(const Tensor& x, const Sizes& indices_or_sections);
Tensors dsplit(const Tensor& x, const Sizes& indices_or_sections);
/// The slices along an axis, without that axis. `num`, if given, must be their number.
Tensors unstack(const Tensor& x, std::optional<int64_t> num = std::nullopt, int64_t axis = 0);

}  // namespace cornu::ops
