#include <cornu/core/primitives/build.h>

#include <algorithm>
#include <array>

namespace cornu::prim {

using ir::Op;
namespace attr = ir::attr;

Tensor scalar(double value, const Tensor& like) { return Tensor::scalar(value, like.dtype()); }

Tensor full(const TensorSpec& spec, double value) { return broadcast(Tensor::scalar(value, spec.dtype), spec.shape); }

Tensor iota(int64_t count, DType dtype) { return ir::apply(Op::Iota, {}, attr::Result{{{count}, dtype}}); }

Tensor cast(const Tensor& x, DType dtype) {
  return x.dtype() == dtype ? x : ir::apply(Op::Cast, {x}, attr::Result{{x.shape(), dtype}});
}

Tensor add(const Tensor& a, const Tensor& b) { return ir::apply(Op::Add, {a, b}); }
Tensor sub(const Tensor& a, const Tensor& b) { return ir::apply(Op::Sub, {a, b}); }
Tensor mul(const Tensor& a, const Tensor& b) { return ir::apply(Op::Mul, {a, b}); }
Tensor div(const Tensor& a, const Tensor& b) { return ir::apply(Op::Div, {a, b}); }
Tensor select(const Tensor& condition, const Tensor& a, const Tensor& b) {
  return ir::apply(Op::Select, {condition, a, b});
}

Tensor reshape(const Tensor& x, const Shape& shape) {
  return x.shape() == shape ? x : ir::apply(Op::Reshape, {x}, attr::Result{{shape, x.dtype()}});
}

Tensor broadcast(const Tensor& x, const Shape& shape) {
  return x.shape() == shape ? x : ir::apply(Op::Broadcast, {x}, attr::Result{{shape, x.dtype()}});
}

Tensor transpose(const Tensor& x, const Ints& axes) {
  bool unchanged = std::ssize(axes) == x.rank();
  for (size_t i = 0; i < axes.size(); ++i) unchanged &= axes[i] == static_cast<int64_t>(i);
  return unchanged ? x : ir::apply(Op::Transpose, {x}, attr::Axes{axes});
}

Tensor slice(const Tensor& x, int64_t axis, int64_t start, int64_t count) {
  if (start == 0 && count == x.dim(axis)) return x;
  attr::Strided where{Ints(x.rank(), 0), Ints(x.rank(), 1), x.shape().with(axis, count)};
  where.start[normalize_axis(axis, x.rank())] = start;
  return ir::apply(Op::Slice, {x}, where);
}

Tensor concat(std::span<const Tensor> pieces, int64_t axis) {
  if (pieces.size() == 1) return pieces[0];
  attr::Pieces where{axis, {}};
  for (const Tensor& piece : pieces) where.sizes.push_back(piece.dim(axis));
  return ir::apply(ir::primitive(Op::Concat), pieces, where)[0];
}

Tensor reduce(Op op, const Tensor& x, const Ints& axes) {
  return axes.empty() ? x : ir::apply(op, {x}, attr::Axes{axes});
}

Tensor sum_to(const Tensor& x, const Shape& shape) {
  const int64_t extra = x.rank() - shape.rank();
  Ints axes;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    if (x.dim(axis) != (axis < extra ? 1 : shape[axis - extra])) axes.push_back(axis);
  }
  return reshape(reduce(Op::ReduceSum, x, axes), shape);
}

Tensor matmul(const Tensor& a, const Tensor& b, bool transpose_a, bool transpose_b) {
  return ir::apply(Op::MatMul, {a, b}, attr::MatMul{transpose_a, transpose_b});
}

void check(const Tensor& ok, const Tensor& value, std::string message) {
  ir::apply(ir::primitive(Op::Check), std::array{ok, broadcast(value, ok.shape())}, attr::Message{std::move(message)});
}

}  // namespace cornu::prim
