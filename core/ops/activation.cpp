#include <cornu/core/fused.h>
#include <cornu/core/ops/composites.h>
#include <cornu/core/ops/lowering.h>
#include <cornu/core/ops/ops.h>

#include <numbers>

namespace cornu::ops {
namespace {

Tensor is_above(const Tensor& x, double bound) { return ir::apply(ir::Op::Less, {prim::scalar(bound, x), x}); }

/// A lowering of several primitives as one eager op.
template <auto Lower, class... Settings>
Tensor as_one_op(const Tensor& input, Settings... settings) {
  const Tensor x = to_float(input);
  return fused([&](std::span<const Tensor> inputs) { return Tensors{Lower(inputs[0], settings...)}; }, {&x, 1})[0];
}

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

Tensor lower_relu6(const Tensor& x) { return where(x >= 6, 6, relu(x)); }

Tensor lower_general_relu(const Tensor& x, double negative_slope, std::optional<double> max_value, double threshold) {
  Tensor y = threshold == 0 ? relu(x) : where(x <= threshold, 0, x);
  if (max_value) y = minimum(threshold < 0 ? relu(y) : y, *max_value);
  return negative_slope == 0 ? y : y - negative_slope * relu(threshold - x);
}

Tensor lower_selu(const Tensor& x) {
  // From Klambauer et al. (2017).
  constexpr double kAlpha = 1.6732632423543772848;
  constexpr double kScale = 1.0507009873554804934;
  return kScale * lower_elu(x, kAlpha);
}

Tensor lower_celu(const Tensor& x, double alpha) {
  if (alpha == 0) fail("alpha can't be 0");
  return where(x > 0, x, alpha * expm1(where(x > 0, 0, x) / alpha));
}

Tensor lower_hard_sigmoid(const Tensor& x) { return lower_relu6(x + 3.0) / 6; }
Tensor lower_hard_silu(const Tensor& x) { return x * lower_hard_sigmoid(x); }
Tensor lower_hard_tanh(const Tensor& x) { return where(x > 1, 1.0, where(x < -1, -1.0, x)); }
Tensor lower_hard_shrink(const Tensor& x, double threshold) { return where(abs(x) <= threshold, 0.0, x); }

Tensor lower_soft_shrink(const Tensor& x, double threshold) {
  return where(abs(x) <= threshold, 0, where(x > threshold, x - threshold, x + threshold));
}

Tensor lower_tanh_shrink(const Tensor& x) { return x - tanh(x); }
Tensor lower_log_sigmoid(const Tensor& x) { return -lower_softplus(-to_float(x)); }
Tensor lower_softsign(const Tensor& x) { return x / (abs(x) + 1.0); }
Tensor lower_sparse_plus(const Tensor& x) { return where(x <= -1, 0, where(x >= 1, x, square(x + 1.0) / 4)); }
Tensor lower_sparse_sigmoid(const Tensor& x) { return clip(x + 1.0, 0, 2) / 2; }
Tensor lower_squareplus(const Tensor& x, double b) { return (x + sqrt(square(to_float(x)) + b)) / 2; }

Tensor lower_glu(const Tensor& x, int64_t axis) {
  if (x.dim(axis) % 2 != 0) fail("axis {} of shape {} must have an even size", axis, x.shape());
  const Tensors halves = split(x, 2, axis);
  return halves[0] * sigmoid(halves[1]);
}

Tensor lower_sparsemax(const Tensor& input, int64_t axis) {
  const Tensor x = to_float(input);
  axis = normalize_axis(axis, x.rank());
  const Tensor descending = -sort(-x, axis);
  const Tensor running = cumsum(descending, axis);
  const Tensor in_support = descending > (running - 1) / (positions(x.dim(axis), axis, x.rank()) + 1);
  return relu(x - (sum(where(in_support, running, 0), axis, true) - 1) / sum(in_support, axis, true));
}

const UnaryOp kRelu = unary_op({"nn", "Relu", "relu"}, lower_relu);
const UnaryOp kSigmoid = unary_op({"nn", "Sigmoid", "sigmoid"}, lower_sigmoid);
const UnaryOp kSoftplus = unary_op({"nn", "Softplus", "softplus"}, as_one_op<lower_softplus>);
const UnaryOp kSilu = unary_op({"nn", "Silu", "silu"}, as_one_op<lower_silu>);
const Op kGelu{{"nn", "Gelu", "gelu"}, {"x", "approximate"}, as_one_op<lower_gelu, bool>};
const Op kElu{{"nn", "Elu", "elu"}, {"x", "alpha"}, as_one_op<lower_elu, double>};
const Op kLeakyRelu{{"nn", "LeakyRelu", "leaky_relu"}, {"x", "negative_slope"}, as_one_op<lower_leaky_relu, double>};
const Op kThreshold{{"nn", "Threshold", "threshold"}, {"x", "threshold", "default_value"}, lower_threshold};
const Op kSoftmax{{"nn", "Softmax", "softmax"}, {"x", "axis"}, lower_softmax};
const Op kLogSoftmax{{"nn", "LogSoftmax", "log_softmax"}, {"x", "axis"}, lower_log_softmax};
const UnaryOp kRelu6 = unary_op({"nn", "Relu6", "relu6"}, lower_relu6);
const UnaryOp kSelu = unary_op({"nn", "Selu", "selu"}, as_one_op<lower_selu>);
const UnaryOp kHardSigmoid = unary_op({"nn", "HardSigmoid", "hard_sigmoid"}, lower_hard_sigmoid);
const UnaryOp kHardSilu = unary_op({"nn", "HardSilu", "hard_silu"}, lower_hard_silu);
const UnaryOp kHardTanh = unary_op({"nn", "HardTanh", "hard_tanh"}, lower_hard_tanh);
const UnaryOp kLogSigmoid = unary_op({"nn", "LogSigmoid", "log_sigmoid"}, lower_log_sigmoid);
const UnaryOp kSoftsign = unary_op({"nn", "Softsign", "softsign"}, lower_softsign);
const UnaryOp kSparsePlus = unary_op({"nn", "SparsePlus", "sparse_plus"}, lower_sparse_plus);
const UnaryOp kSparseSigmoid = unary_op({"nn", "SparseSigmoid", "sparse_sigmoid"}, lower_sparse_sigmoid);
const UnaryOp kTanhShrink = unary_op({"nn", "TanhShrink", "tanh_shrink"}, lower_tanh_shrink);
const Op kCelu{{"nn", "Celu", "celu"}, {"x", "alpha"}, lower_celu};
const Op kHardShrink{{"nn", "HardShrink", "hard_shrink"}, {"x", "threshold"}, lower_hard_shrink};
const Op kSoftShrink{{"nn", "SoftShrink", "soft_shrink"}, {"x", "threshold"}, lower_soft_shrink};
const Op kSquareplus{{"nn", "Squareplus", "squareplus"}, {"x", "b"}, lower_squareplus};
const Op kGlu{{"nn", "Glu", "glu"}, {"x", "axis"}, lower_glu};
const Op kSparsemax{{"nn", "Sparsemax", "sparsemax"}, {"x", "axis"}, lower_sparsemax};
const Op kGeneralRelu{
    {"activations", "ReLU", "general_relu"}, {"x", "negative_slope", "max_value", "threshold"}, lower_general_relu};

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
Tensor relu6(const Tensor& x) { return kRelu6(x); }
Tensor selu(const Tensor& x) { return kSelu(x); }
Tensor hard_sigmoid(const Tensor& x) { return kHardSigmoid(x); }
Tensor hard_silu(const Tensor& x) { return kHardSilu(x); }
Tensor hard_tanh(const Tensor& x) { return kHardTanh(x); }
Tensor log_sigmoid(const Tensor& x) { return kLogSigmoid(x); }
Tensor softsign(const Tensor& x) { return kSoftsign(x); }
Tensor sparse_plus(const Tensor& x) { return kSparsePlus(x); }
Tensor sparse_sigmoid(const Tensor& x) { return kSparseSigmoid(x); }
Tensor tanh_shrink(const Tensor& x) { return kTanhShrink(x); }
Tensor celu(const Tensor& x, double alpha) { return kCelu(x, alpha); }
Tensor hard_shrink(const Tensor& x, double threshold) { return kHardShrink(x, threshold); }
Tensor soft_shrink(const Tensor& x, double threshold) { return kSoftShrink(x, threshold); }
Tensor squareplus(const Tensor& x, double b) { return kSquareplus(x, b); }
Tensor glu(const Tensor& x, int64_t axis) { return kGlu(x, axis); }
Tensor sparsemax(const Tensor& x, int64_t axis) { return kSparsemax(x, axis); }
Tensor general_relu(const Tensor& x, double negative_slope, std::optional<double> max_value, double threshold) {
  return kGeneralRelu(x, negative_slope, max_value, threshold);
}

}  // namespace cornu::ops
