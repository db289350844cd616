#include <cornu/core/ops/activation.h>
#include <cornu/core/ops/composites.h>
#include <cornu/core/ops/lowering.h>

#include <numbers>

namespace cornu::ops {
namespace {

Tensor is_above(const Tensor& x, double bound) { return ir::apply(ir::Op::Less, {prim::scalar(bound, x), x}); }

Tensor lower_relu(const Tensor& x) { return ir::apply(ir::Op::Relu, {x}); }

Tensor lower_sigmoid(const Tensor& input) {
  const Tensor x = to_float(input);
  return ir::apply(ir::Op::Sigmoid, {x}).with_logits(x, LogitsOf::Sigmoid);
}

Tensor lower_softplus(const Tensor& input) {
  const SoftplusParts parts(to_float(input));
  return prim::add(parts.ramp, parts.rest);
}

Tensor lower_silu(const Tensor& input) {
  const Tensor x = to_float(input);
  return prim::mul(x, ir::apply(ir::Op::Sigmoid, {x}));
}

Tensor lower_gelu(const Tensor& input, bool approximate) {
  const Tensor x = to_float(input);
  if (!approximate) {
    const Tensor erf = ir::apply(ir::Op::Erf, {apply_with(ir::Op::Mul, x, 1 / std::numbers::sqrt2)});
    return prim::mul(apply_with(ir::Op::Mul, x, 0.5), apply_with(ir::Op::Add, erf, 1));
  }
  // (1 + tanh(u)) / 2 = sigmoid(2 u), with u = sqrt(2 / pi) (x + 0.044715 x^3).
  constexpr double kSlope = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  const Tensor factor = apply_with(ir::Op::Add, apply_with(ir::Op::Mul, prim::mul(x, x), kSlope * 0.044715), kSlope);
  return prim::mul(x, ir::apply(ir::Op::Sigmoid, {prim::mul(x, factor)}));
}

Tensor lower_elu(const Tensor& input, double alpha) {
  const Tensor x = to_float(input);
  const Tensor positive = is_above(x, 0);
  // An overflow in the branch that is not taken would still put NaN in the gradient.
  const Tensor curve = ir::apply(ir::Op::Expm1, {prim::select(positive, prim::scalar(0, x), x)});
  return prim::select(positive, x, apply_with(ir::Op::Mul, curve, alpha));
}

Tensor lower_leaky_relu(const Tensor& input, double negative_slope) {
  const Tensor x = to_float(input);
  return prim::select(apply_with(ir::Op::Less, x, 0), apply_with(ir::Op::Mul, x, negative_slope), x);
}

Tensor lower_threshold(const Tensor& input, double threshold, double default_value) {
  const Tensor x = to_float(input);
  return prim::select(is_above(x, threshold), x, prim::scalar(default_value, x));
}

Tensor lower_softmax(const Tensor& input, const Axes& axis) {
  const Tensor x = to_float(input);
  const Ints axes = axis.sorted(x.rank());
  const Tensor y = composite::softmax(x, axes);
  return axes == Ints{x.rank() - 1} ? y.with_logits(x, LogitsOf::Softmax) : y;
}

Tensor lower_log_softmax(const Tensor& x, const Axes& axis) {
  return composite::log_softmax(to_float(x), axis.sorted(x.rank()));
}

const UnaryOp kRelu = unary_op({"nn", "Relu", "relu"}, lower_relu);
const UnaryOp kSigmoid = unary_op({"nn", "Sigmoid", "sigmoid"}, lower_sigmoid);
const UnaryOp kSoftplus = unary_op({"nn", "Softplus", "softplus"}, lower_softplus);
const UnaryOp kSilu = unary_op({"nn", "Silu", "silu"}, lower_silu);
const Op kGelu{{"nn", "Gelu", "gelu"}, {"x", "approximate"}, lower_gelu};
const Op kElu{{"nn", "Elu", "elu"}, {"x", "alpha"}, lower_elu};
const Op kLeakyRelu{{"nn", "LeakyRelu", "leaky_relu"}, {"x", "negative_slope"}, lower_leaky_relu};
const Op kThreshold{{"nn", "Threshold", "threshold"}, {"x", "threshold", "default_value"}, lower_threshold};
const Op kSoftmax{{"nn", "Softmax", "softmax"}, {"x", "axis"}, lower_softmax};
const Op kLogSoftmax{{"nn", "LogSoftmax", "log_softmax"}, {"x", "axis"}, lower_log_softmax};

}  // namespace

Tensor relu(const Tensor& x) { return kRelu(x); }
Tensor sigmoid(const Tensor& x) { return kSigmoid(x); }
Tensor softplus(const Tensor& x) { return kSoftplus(x); }
Tensor silu(const Tensor& x) { return kSilu(x); }
Tensor gelu(const Tensor& x, bool approximate) { return kGelu(x, approximate); }
Tensor elu(const Tensor& x, double alpha) { return kElu(x, alpha); }
Tensor leaky_relu(const Tensor& x, double negative_slope) { return kLeakyRelu(x, negative_slope); }
Tensor threshold(const Tensor& x, double threshold, double default_value) {
  return kThreshold(x, threshold, default_value);
}
Tensor softmax(const Tensor& x, const Axes& axis) { return kSoftmax(x, axis); }
Tensor log_softmax(const Tensor& x, const Axes& axis) { return kLogSoftmax(x, axis); }

}  // namespace cornu::ops
