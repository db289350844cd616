#include <cornu/core/ir/primitive.h>
#include <cornu/core/ops/op.h>

#include <algorithm>

namespace cornu::ops {

template class Op<Tensor, const Tensor&>;
template class Op<Tensor, const Tensor&, const Tensor&>;

UnaryOp unary_op(OpName name, UnaryOp::Lowering lowering) { return {name, {"x"}, lowering}; }

BinaryOp broadcasting_op(OpName name, BinaryOp::Lowering lowering) {
  return {name, {"x1", "x2"}, lowering, {.fill = fill_broadcast}};
}

void attribute_to(std::string_view name, Error& error) {
  const std::string_view message = error.what();
  const size_t colon = message.find(": ");
  const std::string_view subject = message.substr(0, colon);
  const auto is_subject = [&](const ir::Primitive& primitive) { return primitive.name == subject; };
  if (colon != std::string_view::npos && (subject == name || std::ranges::any_of(ir::primitives(), is_subject))) {
    error = Error(std::string(message.substr(colon + 2)));  // Replaces the text alone; the exception keeps its type.
  }
  error.add_subject(name);
}

Config literal_to_config(const Tensor& literal) {
  if (!literal.defined()) return {};
  if (is_floating(literal.dtype())) return literal_as(literal, DType::Float64).item<double>();
  return literal.item<int64_t>();
}

Tensor literal_from_config(const Config& number) {
  switch (number.kind()) {
    case Config::Kind::Null: return {};
    case Config::Kind::Bool: return number.as_bool();
    case Config::Kind::Int: return number.as_int();
    default: return number.as_real();
  }
}

bool ArgumentTraits<Tensor>::is_symbolic(const Tensor& tensor) { return tensor.defined() && tensor.is_symbolic(); }

OpArgument ArgumentTraits<Tensor>::write(const Tensor& tensor) {
  return {{}, tensor.defined() ? Tensors{tensor} : Tensors{}};
}

Tensor ArgumentTraits<Tensor>::read(const OpArgument& argument, std::string_view /*name*/) {
  return argument.tensors.empty() ? Tensor() : argument.tensors.front();
}

bool ArgumentTraits<Tensors>::is_symbolic(const Tensors& tensors) {
  return std::ranges::any_of(tensors, ArgumentTraits<Tensor>::is_symbolic);
}

OpArgument ArgumentTraits<Tensors>::write(const Tensors& tensors) { return {{}, tensors}; }

Tensor without_mask(Tensor result) {
  if (result.mask().defined()) return result.with_mask({});
  return result;
}

Tensors without_mask(Tensors results) {
  for (Tensor& result : results) result = without_mask(std::move(result));
  return results;
}

void unify(Shape& a, int64_t axis_a, Shape& b, int64_t axis_b) {
  const auto has = [](const Shape& shape, int64_t axis) { return axis >= -shape.rank() && axis < shape.rank(); };
  if (!has(a, axis_a) || !has(b, axis_b)) return;
  if (a[axis_a] == kUnknown) a = a.with(axis_a, b[axis_b]);
  if (b[axis_b] == kUnknown) b = b.with(axis_b, a[axis_a]);
}

void fill_broadcast(std::span<Shape> operands, const Config& /*values*/) {
  for (Shape& a : operands) {
    for (Shape& b : operands) {
      for (int64_t axis = -std::min(a.rank(), b.rank()); axis < 0; ++axis) {
        if (a[axis] != 1 && b[axis] != 1) unify(a, axis, b, axis);
      }
    }
  }
}

void fill_equal(std::span<Shape> operands, const Config& /*values*/) {
  // The first round gathers what is known in the first operand, and the second hands it out.
  for (int round = 0; round < 2; ++round) {
    for (Shape& shape : operands) {
      for (int64_t axis = 0; axis < shape.rank(); ++axis) unify(operands.front(), axis, shape, axis);
    }
  }
}

void fill_from_shape(std::span<Shape> operands, const Config& values) {
  auto shape = read_config<Shape>(values["shape"]);
  for (int64_t axis = -shape.rank(); axis < 0; ++axis) unify(operands[0], axis, shape, axis);
}

void fill_other_axes(std::span<Shape> operands, const Config& values, decltype(OpRules::fill) fill) {
  const int64_t axis = values["axis"].as_int();
  Ints sizes;
  for (const Shape& shape : operands) sizes.push_back(shape[axis]);
  fill(operands, values);
  for (size_t i = 0; i < operands.size(); ++i) operands[i] = operands[i].with(axis, sizes[i]);
}

}  // namespace cornu::ops
