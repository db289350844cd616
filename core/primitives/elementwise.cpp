#include <cornu/core/primitives/rules.h>

#include <numbers>

namespace cornu::ir {
namespace {

using prim::add, prim::cast, prim::div, prim::mul, prim::scalar, prim::select, prim::sub, prim::sum_to;

enum class Takes : uint8_t { Floats, Numbers, Bools, Int32, Anything };

template <size_t Arity, Takes Kind, bool GivesBool = false>
Specs infer_elementwise(Operands x, const Attributes& /*none*/) {
  expect_count(x, Arity);
  TensorSpec result = x[0];
  for (const TensorSpec& other : x.subspan(1)) {
    expect_same_type(result, other);
    result.shape = broadcast_shapes(result.shape, other.shape);
  }
  if (Kind == Takes::Floats) expect_float(x[0]);
  if (Kind == Takes::Numbers && result.dtype == DType::Bool) fail("expected numbers, got {}", x[0]);
  if (Kind == Takes::Bools && result.dtype != DType::Bool) fail("expected bools, got {}", x[0]);
  if (Kind == Takes::Int32 && result.dtype != DType::Int32) fail("expected int32, got {}", x[0]);
  if (GivesBool) result.dtype = DType::Bool;
  return {result};
}

Specs infer_select(Operands x, const Attributes& /*none*/) {
  expect_count(x, 3);
  if (x[0].dtype != DType::Bool) fail("expected a bool condition, got {}", x[0]);
  expect_same_type(x[1], x[2]);
  return {{broadcast_shapes(x[0].shape, broadcast_shapes(x[1].shape, x[2].shape)), x[1].dtype}};
}

Specs infer_cast(Operands x, const Attributes& attributes) {
  expect_count(x, 1);
  const DType dtype = settings<attr::Result>(attributes).spec.dtype;
  return {{x[0].shape, dtype}};
}

/// The names that the formulas below use: operands x and y, result z, and the result's gradient g.
struct Point {
  const Tensor& x;
  const Tensor& y;
  const Tensor& z;
  const Tensor& g;

  Tensor constant(double value) const { return scalar(value, g); }
  /// g where the condition holds, else 0.
  Tensor where(const Tensor& condition) const { return select(condition, g, constant(0)); }
};

/// A gradient rule from one formula for each operand, summed over the axes along which that was broadcast.
template <auto... Formulas>
Tensors by_formulas(const Backward& b) {
  const Point point{b.inputs.front(), b.inputs.back(), b.outputs[0], b.gradients[0]};
  Tensors gradients;
  const auto next = [&](auto formula) {
    const size_t i = gradients.size();
    gradients.push_back(b.wanted[i] ? sum_to(formula(point), b.inputs[i].shape()) : Tensor());
  };
  (next(Formulas), ...);
  return gradients;
}

Tensor negated(const Tensor& x) { return apply(Op::Neg, {x}); }
Tensor is_less(const Tensor& a, const Tensor& b) { return apply(Op::Less, {a, b}); }
Tensor is_equal(const Tensor& a, const Tensor& b) { return apply(Op::Equal, {a, b}); }

Tensor d_same(const Point& p) { return p.g; }
Tensor d_negated(const Point& p) { return negated(p.g); }
Tensor d_exp(const Point& p) { return mul(p.g, p.z); }
Tensor d_expm1(const Point& p) { return mul(p.g, add(p.z, p.constant(1))); }
Tensor d_log(const Point& p) { return div(p.g, p.x); }
Tensor d_log1p(const Point& p) { return div(p.g, add(p.x, p.constant(1))); }
Tensor d_sqrt(const Point& p) { return div(mul(p.g, p.constant(0.5)), p.z); }
Tensor d_tanh(const Point& p) { return mul(p.g, sub(p.constant(1), mul(p.z, p.z))); }
Tensor d_sigmoid(const Point& p) { return mul(p.g, mul(p.z, sub(p.constant(1), p.z))); }
Tensor d_erf(const Point& p) {
  return mul(p.g, mul(apply(Op::Exp, {negated(mul(p.x, p.x))}), p.constant(2 * std::numbers::inv_sqrtpi)));
}
Tensor d_sin(const Point& p) { return mul(p.g, apply(Op::Cos, {p.x})); }
Tensor d_cos(const Point& p) { return negated(mul(p.g, apply(Op::Sin, {p.x}))); }
Tensor d_abs(const Point& p) {
  return select(is_less(p.x, p.constant(0)), negated(p.g), p.where(is_less(p.constant(0), p.x)));
}
// From the result, so that the operand need not be kept for the backward pass.
Tensor d_relu(const Point& p) { return p.where(is_less(p.constant(0), p.z)); }
Tensor d_cast(const Point& p) { return cast(p.g, p.x.dtype()); }
Tensor d_mul_x(const Point& p) { return mul(p.g, p.y); }
Tensor d_mul_y(const Point& p) { return mul(p.g, p.x); }
Tensor d_div_x(const Point& p) { return div(p.g, p.y); }
Tensor d_div_y(const Point& p) { return negated(mul(div(p.g, p.y), p.z)); }
// x^0 is flat even at x = 0, and 0^y is flat in y.
Tensor d_pow_x(const Point& p) {
  const Tensor lowered = select(is_equal(p.y, p.constant(0)), p.constant(1), sub(p.y, p.constant(1)));
  return mul(p.g, mul(p.y, apply(Op::Pow, {p.x, lowered})));
}
Tensor d_pow_y(const Point& p) {
  return mul(p.g, mul(p.z, apply(Op::Log, {select(is_equal(p.x, p.constant(0)), p.constant(1), p.x)})));
}
// A tie shares the gradient equally.
Tensor d_chosen(const Point& p, const Tensor& operand) {
  return select(is_equal(p.x, p.y), mul(p.g, p.constant(0.5)), p.where(is_equal(operand, p.z)));
}
Tensor d_chosen_x(const Point& p) { return d_chosen(p, p.x); }
Tensor d_chosen_y(const Point& p) { return d_chosen(p, p.y); }
Tensor d_if_true(const Point& p) { return p.where(p.x); }
Tensor d_if_false(const Point& p) { return select(p.x, p.constant(0), p.g); }

}  // namespace

std::vector<Primitive> elementwise_primitives() {
  constexpr auto kFloat = infer_elementwise<1, Takes::Floats>;
  constexpr auto kNumber = infer_elementwise<1, Takes::Numbers>;
  constexpr auto kNumbers = infer_elementwise<2, Takes::Numbers>;
  constexpr auto kAny = infer_elementwise<2, Takes::Anything>;
  constexpr auto kCompare = infer_elementwise<2, Takes::Anything, true>;
  constexpr Fusion kMap = Fusion::Elementwise;
  return {
      {Op::Exp, "exp", kMap, kFloat, by_formulas<d_exp>},
      {Op::Expm1, "expm1", kMap, kFloat, by_formulas<d_expm1>},
      {Op::Log, "log", kMap, kFloat, by_formulas<d_log>},
      {Op::Log1p, "log1p", kMap, kFloat, by_formulas<d_log1p>},
      {Op::Sqrt, "sqrt", kMap, kFloat, by_formulas<d_sqrt>},
      {Op::Tanh, "tanh", kMap, kFloat, by_formulas<d_tanh>},
      {Op::Sigmoid, "sigmoid", kMap, kFloat, by_formulas<d_sigmoid>},
      {Op::Erf, "erf", kMap, kFloat, by_formulas<d_erf>},
      {Op::Sin, "sin", kMap, kFloat, by_formulas<d_sin>},
      {Op::Cos, "cos", kMap, kFloat, by_formulas<d_cos>},
      {Op::Floor, "floor", kMap, kFloat},
      {Op::Round, "round", kMap, kFloat},
      {Op::Neg, "neg", kMap, kNumber, by_formulas<d_negated>},
      {Op::Abs, "abs", kMap, kNumber, by_formulas<d_abs>},
      {Op::Relu, "relu", kMap, kNumber, by_formulas<d_relu>},
      {Op::Not, "not", kMap, infer_elementwise<1, Takes::Bools>},
      {Op::Cast, "cast", kMap, infer_cast, by_formulas<d_cast>},
      {Op::Add, "add", kMap, kNumbers, by_formulas<d_same, d_same>},
      {Op::Sub, "sub", kMap, kNumbers, by_formulas<d_same, d_negated>},
      {Op::Mul, "mul", kMap, kNumbers, by_formulas<d_mul_x, d_mul_y>},
      {Op::Div, "div", kMap, kNumbers, by_formulas<d_div_x, d_div_y>},
      {Op::Pow, "pow", kMap, infer_elementwise<2, Takes::Floats>, by_formulas<d_pow_x, d_pow_y>},
      {Op::Max, "max", kMap, kAny, by_formulas<d_chosen_x, d_chosen_y>},
      {Op::Min, "min", kMap, kAny, by_formulas<d_chosen_x, d_chosen_y>},
      {Op::Equal, "equal", kMap, kCompare},
      {Op::Less, "less", kMap, kCompare},
      {Op::LessEqual, "less_equal", kMap, kCompare},
      // The condition's formula is never used, since no gradient is wanted for a bool.
      {Op::Select, "select", kMap, infer_select, by_formulas<d_same, d_if_true, d_if_false>},
      {Op::Threefry, "threefry", kMap, infer_elementwise<3, Takes::Int32>},
  };
}

}  // namespace cornu::ir
