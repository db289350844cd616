#pragma once
// Ops that put tensors together, or extend them.

#include <cornu/core/ops/axes.h>
#include <cornu/core/tensor.h>

namespace cornu::ops {

/// The tensors joined along an axis that they have.
Tensor concatenate(const Tensors& xs, int64_t axis = 0);
/// Tensors of one shape joined along a new axis.
Tensor stack(const Tensors& x, int64_t axis = 0);
/// Two tensors joined along an axis; by default both are flattened.
Tensor append(const Tensor& x1, const Tensor& x2, std::optional<int64_t> axis = std::nullopt);
/// Tensors joined along axis 1, or along the only one.
Tensor hstack(const Tensors& xs);
/// Tensors joined along axis 0. A vector counts as one row.
Tensor vstack(const Tensors& xs);
/// Tensors joined along axis 2. A matrix counts as one layer, and a vector as one row of that.
Tensor dstack(const Tensors& xs);
/// How many elements go before and after, for each axis; a single pair serves all axes.
using PadWidth = std::vector<std::pair<int64_t, int64_t>>;

/// x with a border. The mode is "constant" (zeros, or the scalar `constant_values`), "reflect" (a mirror image without
/// the edge) or "symmetric" (one with it).
Tensor pad(const Tensor& x, const PadWidth& pad_width, const std::string& mode = "constant",
           const Tensor& constant_values = {});
/// Copies of the whole of x, so many along each of the last axes.
Tensor tile(const Tensor& x, const Sizes& repeats);
/// Each element repeated in place along an axis, by default of the flattened tensor. A list has a count for each.
Tensor repeat(const Tensor& x, const Sizes& repeats, std::optional<int64_t> axis = std::nullopt);
/// Each vector spread over the grid that all of them span. With "xy" the first two axes are exchanged, and with "ij"
/// not.
Tensors meshgrid(const Tensors& x, const std::string& indexing = "xy");

}  // namespace cornu::ops
