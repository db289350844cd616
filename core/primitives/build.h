#pragma once
// Shorthands for applying primitives, in which ops, gradient rules and decompositions are written. Unlike ops they
// promote no types and take no symbolic tensors or negative axes. Each returns its operand if there is nothing to do.

#include <cornu/core/ir/primitive.h>

namespace cornu::prim {

/// A scalar of `like`'s type.
Tensor scalar(double value, const Tensor& like);
Tensor full(const TensorSpec& spec, double value);
Tensor iota(int64_t count, DType dtype = DType::Int32);
Tensor cast(const Tensor& x, DType dtype);

Tensor add(const Tensor& a, const Tensor& b);
Tensor sub(const Tensor& a, const Tensor& b);
Tensor mul(const Tensor& a, const Tensor& b);
Tensor div(const Tensor& a, const Tensor& b);
Tensor select(const Tensor& condition, const Tensor& a, const Tensor& b);

Tensor reshape(const Tensor& x, const Shape& shape);
Tensor broadcast(const Tensor& x, const Shape& shape);
Tensor transpose(const Tensor& x, const Ints& axes);
/// `count` positions from `start` on one axis.
Tensor slice(const Tensor& x, int64_t axis, int64_t start, int64_t count);
Tensor concat(std::span<const Tensor> pieces, int64_t axis);

/// `op` is one of the four reductions; `axes` is sorted, and they stay with size 1.
Tensor reduce(ir::Op op, const Tensor& x, const Ints& axes);
/// The sum over the axes along which `shape` would be broadcast to x's shape.
Tensor sum_to(const Tensor& x, const Shape& shape);
Tensor matmul(const Tensor& a, const Tensor& b, bool transpose_a = false, bool transpose_b = false);

/// Throws an ArgumentError, when the step runs, at the first false in `ok`. "{}" in the message becomes the element
/// of `value` at that place.
void check(const Tensor& ok, const Tensor& value, std::string message);

}  // namespace cornu::prim
