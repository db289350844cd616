#include <cornu/core/ops/lowering.h>
#include <cornu/core/ops/ops.h>

#include <algorithm>

namespace cornu::ops {
namespace {

/// The shape of the diagonals, which keeps unknown sizes unknown.
Shape diagonals_shape(const Shape& shape, int64_t offset, int64_t axis1, int64_t axis2) {
  const Shape others = drop_axes(shape, Axes{axis1, axis2}.sorted(shape.rank()));
  const int64_t rows = shape[axis1];
  const int64_t columns = shape[axis2];
  if (rows == kUnknown || columns == kUnknown) return insert_axis(others, others.rank(), kUnknown);
  offset = std::clamp(offset, -rows, columns);
  return insert_axis(others, others.rank(),
                     offset < 0 ? std::min(rows + offset, columns) : std::min(rows, columns - offset));
}

Tensor lower_diagonal(const Tensor& x, int64_t offset, int64_t axis1, int64_t axis2) {
  const Shape shape = diagonals_shape(x.shape(), offset, axis1, axis2);
  if (shape[-1] == 0) return prim::full({shape, x.dtype()}, 0);
  const int64_t columns = x.dim(axis2);
  const Tensor flat = prim::reshape(moveaxis(x, {axis1, axis2}, {-2, -1}), shape.with(-1, x.dim(axis1) * columns));
  const int64_t first = offset < 0 ? -offset * columns : offset;
  return flat[{kEllipsis, Slice{first, first + ((shape[-1] - 1) * (columns + 1)) + 1, columns + 1}}];
}

std::vector<TensorSpec> infer_diagonal(const TensorSpec& x, const Config& values) {
  return {{diagonals_shape(x.shape, values["offset"].as_int(), values["axis1"].as_int(), values["axis2"].as_int()),
           x.dtype}};
}

Shape diag_shape(const Shape& shape, int64_t k) {
  if (shape.rank() == 2) return diagonals_shape(shape, k, 0, 1);
  if (shape.rank() != 1) fail("expected a vector or a matrix, got shape {}", shape);
  const int64_t side = shape[0] == kUnknown ? kUnknown : add_sizes(shape[0], multiply_sizes(k, k < 0 ? -1 : 1));
  return {side, side};
}

Tensor lower_diag(const Tensor& x, int64_t k) {
  if (x.rank() == 2) return lower_diagonal(x, k, 0, 1);
  const int64_t side = diag_shape(x.shape(), k)[0];
  // Each element lies in the column that it has once the vector is padded to the matrix's width.
  const Tensor row = pad(x, {{std::max<int64_t>(k, 0), std::max<int64_t>(-k, 0)}});
  return prim::select(equal(diagonal_offsets(side, side), k), row, prim::scalar(0, x));
}

std::vector<TensorSpec> infer_diag(const TensorSpec& x, const Config& values) {
  return {{diag_shape(x.shape, values["k"].as_int()), x.dtype}};
}

Tensor lower_trace(const Tensor& x, int64_t offset, int64_t axis1, int64_t axis2) {
  return sum(lower_diagonal(x, offset, axis1, axis2), -1);
}

Tensor lower_diagflat(const Tensor& x, int64_t k) { return diag(ravel(x), k); }

const Op kDiag{{"numpy", "Diag", "diag"}, {"x", "k"}, lower_diag, {.infer = infer_diag}};
const Op kDiagonal{
    {"numpy", "Diagonal", "diagonal"}, {"x", "offset", "axis1", "axis2"}, lower_diagonal, {.infer = infer_diagonal}};
const Op kTrace{{"numpy", "Trace", "trace"}, {"x", "offset", "axis1", "axis2"}, lower_trace};
const Op kDiagflat{{"numpy", "Diagflat", "diagflat"}, {"x", "k"}, lower_diagflat};

}  // namespace

Tensor diag(const Tensor& x, int64_t k) { return kDiag(x, k); }
Tensor diagonal(const Tensor& x, int64_t offset, int64_t axis1, int64_t axis2) {
  return kDiagonal(x, offset, axis1, axis2);
}
Tensor trace(const Tensor& x, int64_t offset, int64_t axis1, int64_t axis2) { return kTrace(x, offset, axis1, axis2); }
Tensor diagflat(const Tensor& x, int64_t k) { return kDiagflat(x, k); }

}  // namespace cornu::ops
