#include <cornu/core/ops/axes.h>
#include <cornu/core/ops/lowering.h>

#include <algorithm>
#include <limits>

namespace cornu::ops {

DType common_type(std::span<const Tensor> operands) {
  DType fixed = DType::Bool;
  DType literal = DType::Bool;
  for (const Tensor& operand : operands) {
    if (!operand.defined()) continue;
    DType& type = operand.is_literal() ? literal : fixed;
    type = promote(type, operand.dtype());
  }
  return fixed == DType::Bool || (is_floating(literal) && !is_floating(fixed)) ? literal : fixed;
}

DType common_type(std::initializer_list<Tensor> operands) { return common_type(std::span(operands)); }

DType float_type(std::initializer_list<Tensor> operands) {
  const DType type = common_type(operands);
  return is_floating(type) ? type : DType::Float32;
}

Tensor convert(const Tensor& x, DType dtype) {
  if (!x.defined() || !x.is_literal()) return prim::cast(x, dtype);
  if (is_floating(dtype) || (is_integer(dtype) && is_integer(x.dtype()))) return literal_as(x, dtype);
  return prim::cast(literal_as(x, DType::Float64), dtype);
}

Tensor to_float(const Tensor& x) { return convert(x, is_floating(x.dtype()) ? x.dtype() : DType::Float32); }

Tensor truth(const Tensor& x) { return convert(x, DType::Bool); }

Tensor apply_with(ir::Op op, const Tensor& x, double number) { return ir::apply(op, {x, prim::scalar(number, x)}); }

Tensor whole(int64_t value, const Tensor& like) { return literal_as(value, like.dtype()); }

Tensor both(const Tensor& a, const Tensor& b) { return ir::apply(ir::Op::Min, {a, b}); }

Tensor is_finite(const Tensor& x) {
  if (!is_floating(x.dtype())) return prim::full({x.shape(), DType::Bool}, 1);
  return apply_with(ir::Op::Less, ir::apply(ir::Op::Abs, {x}), std::numeric_limits<double>::infinity());
}

Tensor inverse_root(const Tensor& x) { return prim::div(prim::scalar(1, x), ir::apply(ir::Op::Sqrt, {x})); }

Tensor kept_mean(const Tensor& x, const Ints& axes) {
  const auto count = static_cast<double>(count_along(x.shape(), axes));
  return apply_with(ir::Op::Div, prim::reduce(ir::Op::ReduceSum, x, axes), count);
}

SoftplusParts::SoftplusParts(const Tensor& x) {
  // Both terms take the same side of their kink at 0, so that the derivatives of their sum are right there too.
  const Tensor zero = prim::scalar(0, x);
  const Tensor positive = ir::apply(ir::Op::Less, {zero, x});
  ramp = prim::select(positive, x, zero);
  rest = ir::apply(ir::Op::Log1p, {ir::apply(ir::Op::Exp, {prim::select(positive, ir::apply(ir::Op::Neg, {x}), x)})});
}

Tensor positions(int64_t count, int64_t axis, int64_t rank) {
  // Half the range is left for the offsets that callers add.
  const DType type = count <= std::numeric_limits<int32_t>::max() / 2 ? DType::Int32 : DType::Int64;
  return prim::reshape(prim::iota(count, type), Shape(Ints(rank, 1)).with(axis, count));
}

Tensor diagonal_offsets(int64_t rows, int64_t columns) {
  const Tensor row = positions(rows, 0, 2);
  const Tensor column = positions(columns, 1, 2);
  const DType type = promote(row.dtype(), column.dtype());
  return prim::sub(prim::cast(column, type), prim::cast(row, type));
}

Tensor move_axis(const Tensor& x, int64_t from, int64_t to) {
  Ints order = Axes().resolve(x.rank());
  order.erase(order.begin() + from);
  order.insert(order.begin() + to, from);
  return prim::transpose(x, order);
}

Tensor checked_indices(std::string_view op, const Tensor& indices, int64_t length) {
  if (!is_integer(indices.dtype())) fail("indices must be integers, got {}", indices.spec());
  const Tensor index = convert(indices, promote(indices.dtype(), Tensor(length).dtype()));
  const Tensor size = whole(length, index);
  const Tensor ok =
      both(ir::apply(ir::Op::LessEqual, {whole(-length, index), index}), ir::apply(ir::Op::Less, {index, size}));
  prim::check(ok, index, strformat("{}: index {{}} is out of range for an axis of size {}", op, length));
  return prim::select(apply_with(ir::Op::Less, index, 0), prim::add(index, size), index);
}

Tensor shifted_on(const Tensor& x, int64_t axis, int64_t distance, const Tensor& filler) {
  const Tensors parts = {prim::broadcast(convert(filler, x.dtype()), x.shape().with(axis, distance)),
                         prim::slice(x, axis, 0, x.dim(axis) - distance)};
  return prim::concat(parts, axis);
}

Tensor gather_axis(const Tensor& x, const Tensor& indices, int64_t axis) {
  Ints dims(x.shape().begin(), x.shape().begin() + axis);
  const Shape after(Ints(x.shape().begin() + axis + 1, x.shape().end()));
  const int64_t batch = Shape(dims).numel();
  const Tensor rows = prim::broadcast(prim::reshape(indices, {1, indices.numel()}), {batch, indices.numel()});
  dims.insert(dims.end(), indices.shape().begin(), indices.shape().end());
  dims.insert(dims.end(), after.begin(), after.end());
  return prim::reshape(ir::apply(ir::Op::Gather, {prim::reshape(x, {batch, x.dim(axis), after.numel()}), rows}), dims);
}

Tensor gather_rows(const Tensor& x, const Tensor& indices) {
  const int64_t rows = x.shape().with(-1, 1).numel();
  const Tensor picked = ir::apply(
      ir::Op::Gather, {prim::reshape(x, {rows, x.dim(-1), 1}), prim::reshape(indices, {rows, indices.dim(-1)})});
  return prim::reshape(picked, indices.shape());
}

AlongAxis::AlongAxis(const Tensor& tensor, std::optional<int64_t> given)
    : x(given ? tensor : prim::reshape(tensor, {tensor.numel()})), axis(normalize_axis(given.value_or(0), x.rank())) {}

Shape drop_axes(const Shape& shape, const Ints& axes) {
  Ints dims;
  for (int64_t axis = 0; axis < shape.rank(); ++axis) {
    if (!std::ranges::binary_search(axes, axis)) dims.push_back(shape[axis]);
  }
  return dims;
}

Shape insert_axis(const Shape& shape, int64_t axis, int64_t size) {
  Ints dims = shape.dims();
  dims.insert(dims.begin() + axis, size);
  return dims;
}

int64_t count_along(const Shape& shape, const Ints& axes) {
  int64_t count = 1;
  for (const int64_t axis : axes) count = multiply_sizes(count, shape[axis]);
  return count;
}

int64_t add_sizes(int64_t a, int64_t b) {
  int64_t sum = 0;
  if (__builtin_add_overflow(a, b, &sum)) fail("the size {} + {} is too large", a, b);
  return sum;
}

int64_t multiply_sizes(int64_t a, int64_t b) {
  int64_t product = 0;
  if (__builtin_mul_overflow(a, b, &product)) fail("the size {} * {} is too large", a, b);
  return product;
}

void require_broadcast(std::string_view name, const Shape& shape, const Shape& target) {
  bool fits = shape.rank() <= target.rank();
  for (int64_t axis = -shape.rank(); fits && axis < 0; ++axis) fits = shape[axis] == 1 || shape[axis] == target[axis];
  if (!fits) fail("{} has shape {}, which can't be broadcast to {}", name, shape, target);
}

}  // namespace cornu::ops
