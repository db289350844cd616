#pragma once
// What the lowerings of ops share; for Cornu's own sources.

#include <cornu/core/format.h>
#include <cornu/core/ops/op.h>
#include <cornu/core/primitives/build.h>

namespace cornu::ops {

/// Keras's `backend.epsilon()`.
inline constexpr double kEpsilon = 1e-7;

/// The type in which the operands are combined; undefined ones don't count. A literal adapts to the others, unless it
/// is of a higher kind: a real beside integers gives float32, and an integer beside bools its own type.
DType common_type(std::span<const Tensor> operands);
DType common_type(std::initializer_list<Tensor> operands);
/// The same, but float32 if that is not a float.
DType float_type(std::initializer_list<Tensor> operands);
/// A cast that takes a literal from the number that it was made of.
Tensor convert(const Tensor& x, DType dtype);
/// x in `float_type({x})`.
Tensor to_float(const Tensor& x);
/// Whether x, of any type, is not zero.
Tensor truth(const Tensor& x);

/// An elementwise primitive on a tensor and a number.
Tensor apply_with(ir::Op op, const Tensor& x, double number);
/// An exact integer of `like`'s type.
Tensor whole(int64_t value, const Tensor& like);
Tensor both(const Tensor& a, const Tensor& b);
Tensor is_finite(const Tensor& x);
/// 1 / sqrt(x).
Tensor inverse_root(const Tensor& x);
/// The mean along sorted axes, which stay with size 1.
Tensor kept_mean(const Tensor& x, const Ints& axes);

/// log(1 + exp(x)) as two terms that can't overflow.
struct SoftplusParts {
  explicit SoftplusParts(const Tensor& x);

  Tensor ramp;  ///< max(x, 0).
  Tensor rest;  ///< log(1 + exp(-|x|)).
};

/// 0, 1, 2... along `axis` of a tensor of this rank, whose other axes have size 1.
Tensor positions(int64_t count, int64_t axis, int64_t rank);
/// A matrix of column minus row: which diagonal each element is on.
Tensor diagonal_offsets(int64_t rows, int64_t columns);
/// x with axis `from` moved to `to`.
Tensor move_axis(const Tensor& x, int64_t from, int64_t to);
/// The indices in [0, length), behind a check that names `op`. A negative one counts from the end.
Tensor checked_indices(std::string_view op, const Tensor& indices, int64_t length);
/// x moved on along an axis by no more than its size, with the scalar `filler` in the places that come free.
Tensor shifted_on(const Tensor& x, int64_t axis, int64_t distance, const Tensor& filler);
/// The slices at `indices` along an axis that gives way to their shape. An index out of range gives zeros.
Tensor gather_axis(const Tensor& x, const Tensor& indices, int64_t axis);
/// An element of each row of x for each entry in the same row of `indices`.
Tensor gather_rows(const Tensor& x, const Tensor& indices);

/// A tensor and an axis of it, from an op's `axis`, of which none means the flattened tensor.
struct AlongAxis {
  AlongAxis(const Tensor& tensor, std::optional<int64_t> given);

  Tensor x;
  int64_t axis;
};

/// The shape without these sorted axes.
Shape drop_axes(const Shape& shape, const Ints& axes);
/// The shape with a new axis.
Shape insert_axis(const Shape& shape, int64_t axis, int64_t size);
/// The number of elements along these axes together.
int64_t count_along(const Shape& shape, const Ints& axes);
/// The sum and the product of sizes; overflow is an error.
int64_t add_sizes(int64_t a, int64_t b);
int64_t multiply_sizes(int64_t a, int64_t b);
/// Throws unless the argument `name` can be broadcast to the shape.
void require_broadcast(std::string_view name, const Shape& shape, const Shape& target);

}  // namespace cornu::ops
