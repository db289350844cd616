#include <cornu/core/passes/passes.h>
#include <cornu/core/passes/rewriter.h>
#include <cornu/core/tensor_impl.h>

#include <algorithm>
#include <cmath>

namespace cornu::passes {
namespace {

using ir::Op;
using ir::Value;
using Simpler = std::optional<Value>;

/// The value of a constant of one element.
std::optional<double> known_scalar(const Rewriter& r, Value value) {
  const ir::Node* node = r.match(value, Op::Constant);
  if (node == nullptr || r.spec(value).shape.numel() != 1) return std::nullopt;
  return detached(node->get<ir::attr::Constant>().value).item();
}

Value without_broadcast(const Rewriter& r, Value value) {
  const ir::Node* node = r.match(value, Op::Broadcast);
  return node == nullptr ? value : node->inputs[0];
}

Simpler simplify_transpose(Rewriter& r, const Draft& d) {
  Ints axes = d.get<ir::attr::Axes>().axes;
  if (const ir::Node* inner = r.match(d.inputs[0], Op::Transpose)) {
    for (int64_t& axis : axes) axis = inner->get<ir::attr::Axes>().axes[axis];
    return r.emit(Op::Transpose, {inner->inputs[0]}, ir::attr::Axes{axes});
  }
  const Shape from = r.spec(d.inputs[0]).shape;
  std::erase_if(axes, [&](int64_t axis) { return from[axis] == 1; });
  if (std::ranges::is_sorted(axes)) return r.reshape(d.inputs[0], d.outputs[0].shape);
  return std::nullopt;
}

Simpler simplify_view(Rewriter& r, const Draft& d) {
  const Value x = d.inputs[0];
  const Shape& shape = d.outputs[0].shape;
  if (d.op() == Op::StopGradient || d.op() == Op::Tie) return x;
  if (const Value source = without_broadcast(r, x); source != x && r.spec(source).shape.numel() == 1) {
    return r.broadcast(r.reshape(source, {}), shape);  // Every view of a uniform array is one too.
  }
  if (d.op() == Op::Transpose) return simplify_transpose(r, d);
  if (d.op() == Op::Reverse) return std::nullopt;
  if (r.spec(x).shape == shape) return x;
  if (const ir::Node* inner = r.match(x, d.op())) {
    if (d.op() == Op::Reshape) return r.reshape(inner->inputs[0], shape);
    if (d.op() == Op::Broadcast) return r.broadcast(inner->inputs[0], shape);
  }
  if (d.op() == Op::Broadcast && r.spec(x).shape.numel() == shape.numel()) return r.reshape(x, shape);
  return std::nullopt;
}

/// The result may still have to be broadcast.
Simpler simplify_arithmetic(Rewriter& r, const Draft& d) {
  const Value a = d.inputs.front();
  const Value b = d.inputs.back();
  const auto is = [&](Value value, double number) { return known_scalar(r, value) == number; };
  const DType dtype = d.outputs[0].dtype;
  switch (d.op()) {
    case Op::Add:
    case Op::Mul: {
      const double neutral = d.op() == Op::Add ? 0 : 1;
      if (is(a, neutral)) return b;
      return is(b, neutral) ? Simpler(a) : std::nullopt;
    }
    case Op::Sub: return is(b, 0) ? Simpler(a) : std::nullopt;
    case Op::Div: {
      int exponent = 0;
      const double divisor = known_scalar(r, b).value_or(0);
      const bool exact = is_floating(dtype) && std::frexp(divisor, &exponent) == 0.5 && std::abs(exponent) < 100;
      return exact ? Simpler(r.emit(Op::Mul, {a, r.constant(Tensor::scalar(1 / divisor, dtype))})) : std::nullopt;
    }
    case Op::Select: return known_scalar(r, a) ? Simpler(d.inputs[is(a, 0) ? 2 : 1]) : std::nullopt;
    case Op::Cast: {
      if (r.spec(a).dtype == dtype) return a;
      const ir::Node* inner = r.match(a, Op::Cast);
      const bool is_undone = inner != nullptr && is_half(dtype) && r.spec(a).dtype == DType::Float32 &&
                             r.spec(inner->inputs[0]).dtype == dtype;
      return is_undone ? Simpler(inner->inputs[0]) : std::nullopt;
    }
    case Op::Neg:
    case Op::Not: return r.match(a, d.op()) != nullptr ? Simpler(r.match(a, d.op())->inputs[0]) : std::nullopt;
    default: return std::nullopt;
  }
}

Simpler simplify_elementwise(Rewriter& r, const Draft& d) {
  ir::Values narrow = d.inputs;
  for (Value& input : narrow) input = without_broadcast(r, input);
  const Simpler result = narrow != d.inputs ? r.emit(d.op(), narrow, d.attributes) : simplify_arithmetic(r, d);
  return result ? Simpler(r.broadcast(*result, d.outputs[0].shape)) : std::nullopt;
}

Simpler simplify_matmul(Rewriter& r, const Draft& d) {
  for (size_t side = 0; side < 2; ++side) {
    const ir::Node* inner = r.match(d.inputs[side], Op::Transpose);
    if (inner == nullptr) continue;
    const Ints& axes = inner->get<ir::attr::Axes>().axes;
    if (axes != Ints{1, 0} && axes != Ints{0, 2, 1}) continue;
    ir::Values inputs = d.inputs;
    inputs[side] = inner->inputs[0];
    auto flags = d.get<ir::attr::MatMul>();
    bool& flag = side == 0 ? flags.transpose_a : flags.transpose_b;
    flag = !flag;
    return r.emit(Op::MatMul, inputs, flags);
  }
  return std::nullopt;
}

Simpler simpler_value(Rewriter& r, const Draft& d) {
  if (d.op() == Op::MatMul) return simplify_matmul(r, d);
  switch (d.primitive->fusion) {
    case ir::Fusion::View: return simplify_view(r, d);
    case ir::Fusion::Elementwise: return simplify_elementwise(r, d);
    case ir::Fusion::Placement:
    case ir::Fusion::Reduction: return r.spec(d.inputs[0]) == d.outputs[0] ? Simpler(d.inputs[0]) : std::nullopt;
    default: return std::nullopt;
  }
}

Rewriter::Replacement simplify_node(Rewriter& rewriter, const Draft& draft) {
  if (draft.outputs.size() != 1 || draft.primitive->decompose != nullptr) return std::nullopt;
  const Simpler value = simpler_value(rewriter, draft);
  return value ? Rewriter::Replacement(ir::Values{*value}) : std::nullopt;
}

}  // namespace

ir::Graph simplify(const ir::Graph& graph) { return Rewriter::run(graph, &simplify_node, &simplify); }

}  // namespace cornu::passes
