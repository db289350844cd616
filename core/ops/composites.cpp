#include <cornu/core/ops/composites.h>
#include <cornu/core/ops/lowering.h>
#include <cornu/core/share.h>
#include <cornu/core/thread_state.h>

#include <algorithm>
#include <limits>

namespace cornu::composite {
namespace {

using ir::Op;
using ops::apply_with;
using ops::kept_mean;
using prim::add;
using prim::mul;
using prim::sub;
using Specs = std::vector<TensorSpec>;

const ir::attr::Composite& settings_of(const ir::Attributes& attributes) {
  return std::get<ir::attr::Composite>(attributes);
}

Tensor total(const Tensor& x, const ir::Attributes& attributes) {
  return prim::reduce(Op::ReduceSum, x, settings_of(attributes).ints);
}

Specs like_first(std::span<const TensorSpec> inputs, const ir::Attributes& /*attributes*/) { return {inputs[0]}; }

// Softmax

Tensor below_maximum(const Tensor& x, const ir::Attributes& attributes) {
  return sub(x, prim::reduce(Op::ReduceMax, x, settings_of(attributes).ints));
}

Tensors decompose_softmax(std::span<const Tensor> inputs, const ir::Attributes& attributes) {
  const Tensor weights = ir::apply(Op::Exp, {below_maximum(inputs[0], attributes)});
  return {mul(weights, prim::div(prim::scalar(1, weights), total(weights, attributes)))};
}

// dx = y (g - sum(g y))
Tensors softmax_gradient(const ir::Backward& pass) {
  const Tensor& y = pass.outputs[0];
  const Tensor& g = pass.gradients[0];
  return {mul(y, sub(g, total(mul(g, y), pass.attributes)))};
}

Tensors decompose_log_softmax(std::span<const Tensor> inputs, const ir::Attributes& attributes) {
  const Tensor shifted = below_maximum(inputs[0], attributes);
  return {sub(shifted, ir::apply(Op::Log, {total(ir::apply(Op::Exp, {shifted}), attributes)}))};
}

// dx = g - exp(y) sum(g)
Tensors log_softmax_gradient(const ir::Backward& pass) {
  const Tensor& g = pass.gradients[0];
  return {sub(g, mul(ir::apply(Op::Exp, {pass.outputs[0]}), total(g, pass.attributes)))};
}

// Standardize

bool is_by_share(const ir::Attributes& attributes) { return settings_of(attributes).reals.size() > 1; }

Specs infer_statistic(std::span<const TensorSpec> inputs, const ir::Attributes& attributes) {
  TensorSpec statistic = inputs[0];
  for (const int64_t axis : settings_of(attributes).ints) {
    if (axis > 0 || !is_by_share(attributes)) statistic.shape = statistic.shape.with(axis, 1);
  }
  return {statistic};
}

Tensors decompose_share_mean(std::span<const Tensor> inputs, const ir::Attributes& attributes) {
  const auto& [axes, reals] = settings_of(attributes);
  const auto rows = static_cast<int64_t>(reals[2]);
  const int64_t each = inputs[0].dim(0) / rows;
  Tensors means;
  for (Share share{0, static_cast<int>(reals[1])}; share.rank < share.ranks; ++share.rank) {
    const int64_t count = share.count(rows) * each;
    const Tensor mean = kept_mean(prim::slice(inputs[0], 0, share.first(rows) * each, count), axes);
    means.push_back(prim::broadcast(mean, mean.shape().with(0, count)));
  }
  return {prim::concat(means, 0)};
}

constexpr ir::Primitive kShareMeanNode{
    .name = "share_mean", .infer = infer_statistic, .decompose = decompose_share_mean};

Tensor mean_of(const Tensor& x, const ir::Attributes& attributes) {
  if (!is_by_share(attributes)) return kept_mean(x, settings_of(attributes).ints);
  return ir::apply(kShareMeanNode, {&x, 1}, attributes)[0];
}

Specs infer_standardize(std::span<const TensorSpec> inputs, const ir::Attributes& attributes) {
  const TensorSpec statistic = infer_statistic(inputs, attributes)[0];
  return {inputs[0], statistic, statistic};
}

Tensor inverse_deviation(const Tensor& variance, const ir::Attributes& attributes) {
  return ops::inverse_root(apply_with(Op::Add, variance, settings_of(attributes).reals[0]));
}

Tensors decompose_standardize(std::span<const Tensor> inputs, const ir::Attributes& attributes) {
  const Tensor mean = mean_of(inputs[0], attributes);
  const Tensor centred = sub(inputs[0], mean);
  const Tensor variance = mean_of(mul(centred, centred), attributes);
  return {add(mul(mul(centred, inverse_deviation(variance, attributes)), inputs[1]), inputs[2]), mean, variance};
}

// With z = (x - mean) r, r = 1 / sqrt(variance + epsilon) and h = g scale: dx = r (h - mean(h) - z mean(h z)).
Tensors standardized_gradient(const ir::Backward& pass, const Tensor& centred, double share) {
  const Tensor& g = pass.gradients[0];
  const Tensor& scale = pass.inputs[1];
  const Shape& offset_shape = pass.inputs[2].shape();
  const Ints& axes = settings_of(pass.attributes).ints;
  const Tensor r = inverse_deviation(pass.outputs[2], pass.attributes);
  const Tensor z = mul(centred, r);

  // Where scale and offset don't vary along the axes, as in batch normalisation, two sums serve all three gradients.
  const bool outside = ops::count_along(scale.shape(), axes) == 1 && ops::count_along(offset_shape, axes) == 1;
  const Tensor h = outside ? g : mul(g, scale);
  // By share, each row gets an equal part of its share's sum.
  const auto sum_of = [&](const Tensor& x) {
    return is_by_share(pass.attributes) ? apply_with(Op::Div, mean_of(x, pass.attributes), share)
                                        : total(x, pass.attributes);
  };
  const Tensor sum_h = sum_of(h);
  const Tensor sum_hz = sum_of(mul(h, z));
  Tensors gradients(3);
  if (pass.wanted[0]) {
    const Tensor spread = sub(sub(h, apply_with(Op::Mul, sum_h, share)), mul(z, apply_with(Op::Mul, sum_hz, share)));
    gradients[0] = mul(spread, outside ? mul(r, scale) : r);
  }
  if (pass.wanted[1]) gradients[1] = prim::sum_to(outside ? sum_hz : mul(g, z), scale.shape());
  if (pass.wanted[2]) gradients[2] = prim::sum_to(outside ? sum_h : g, offset_shape);
  return gradients;
}

Tensors standardize_gradient(const ir::Backward& pass) {
  const Tensor& x = pass.inputs[0];
  if (x.numel() == 0) return {};
  const double share = static_cast<double>(pass.outputs[1].numel()) / static_cast<double>(x.numel());
  const Tensor centred = sub(x, pass.outputs[1]);
  Tensors gradients = pass.gradients[0].defined() ? standardized_gradient(pass, centred, share) : Tensors(3);
  if (!pass.wanted[0]) return gradients;

  // The rule above reads the statistics, so a second derivative arrives through them.
  Tensor& dx = gradients[0];
  const auto include = [&](const Tensor& term) {
    dx = dx.defined() ? add(dx, term) : prim::broadcast(term, x.shape());
  };
  const auto pooled = [&](const Tensor& g) { return is_by_share(pass.attributes) ? mean_of(g, pass.attributes) : g; };
  if (pass.gradients[1].defined()) include(apply_with(Op::Mul, pooled(pass.gradients[1]), share));
  if (pass.gradients[2].defined()) include(mul(centred, apply_with(Op::Mul, pooled(pass.gradients[2]), 2 * share)));
  return gradients;
}

// Rounding to bfloat16 in one direction: of the value if `ints` has a 1, and otherwise of its gradient.

Tensor rounded_if(bool rounds, const Tensor& x) {
  return rounds ? prim::cast(prim::cast(x, DType::BFloat16), x.dtype()) : x;
}

Tensors decompose_rounding(std::span<const Tensor> inputs, const ir::Attributes& attributes) {
  return {rounded_if(settings_of(attributes).ints[0] != 0, inputs[0])};
}

Tensors rounding_gradient(const ir::Backward& pass) {
  return {rounded_if(settings_of(pass.attributes).ints[0] == 0, pass.gradients[0])};
}

constexpr ir::Primitive kRoundingNode{
    .name = "rounding", .infer = like_first, .gradient = rounding_gradient, .decompose = decompose_rounding};

Tensor with_value_rounded(const Tensor& x) {
  return ir::apply(kRoundingNode, {&x, 1}, ir::attr::Composite{{1}, {}})[0];
}
Tensor with_gradient_rounded(const Tensor& x) {
  return ir::apply(kRoundingNode, {&x, 1}, ir::attr::Composite{{0}, {}})[0];
}

// Attention

Specs infer_attention(std::span<const TensorSpec> inputs, const ir::Attributes& /*attributes*/) {
  return {{inputs[0].shape.with(3, inputs[2].shape[3]), inputs[0].dtype}};
}

Tensors decompose_attention(std::span<const Tensor> inputs, const ir::Attributes& attributes) {
  const auto& [flags, reals] = settings_of(attributes);
  const Tensor& query = inputs[0];
  const Tensor& key = inputs[1];
  const Tensor& value = inputs[2];
  const Shape grid{query.dim(0), query.dim(2), query.dim(1), key.dim(1)};
  // The query heads that share a key head become further rows of one product.
  const int64_t products = grid[0] * key.dim(2);
  const int64_t rows = grid[1] / key.dim(2) * grid[2];
  const auto by_head = [&](const Tensor& x, int64_t count) {
    return prim::reshape(prim::transpose(x, {0, 2, 1, 3}), {products, count, x.dim(3)});
  };

  const bool in_bfloat16 = flags[3] != 0;
  const Tensor left = in_bfloat16 ? query : apply_with(Op::Mul, query, reals[0]);
  Tensor scores = prim::reshape(prim::matmul(by_head(left, rows), by_head(key, grid[3]), false, true), grid);
  if (in_bfloat16) scores = apply_with(Op::Mul, with_gradient_rounded(scores), reals[0]);
  if (flags[0] != 0) scores = add(scores, inputs[3]);
  // Finite, so that a row of nothing else gives no NaN, and with room to have the maximum subtracted.
  const Tensor hidden = prim::scalar(std::numeric_limits<float>::lowest() / 2, scores);
  if (flags[1] != 0) scores = prim::select(inputs.back(), scores, hidden);
  if (flags[2] != 0) {
    scores = prim::select(apply_with(Op::LessEqual, ops::diagonal_offsets(grid[2], grid[3]), 0), scores, hidden);
  }
  const Tensor weights = in_bfloat16 ? with_value_rounded(softmax(scores, {3})) : softmax(scores, {3});
  const Tensor mixed = prim::matmul(prim::reshape(weights, {products, rows, grid[3]}), by_head(value, grid[3]));
  return {prim::transpose(prim::reshape(mixed, grid.with(3, value.dim(3))), {0, 2, 1, 3})};
}

constexpr ir::Primitive kSoftmaxNode{
    .name = "softmax", .infer = like_first, .gradient = softmax_gradient, .decompose = decompose_softmax};
constexpr ir::Primitive kLogSoftmaxNode{
    .name = "log_softmax", .infer = like_first, .gradient = log_softmax_gradient, .decompose = decompose_log_softmax};
constexpr ir::Primitive kStandardizeNode{.name = "standardize",
                                         .infer = infer_standardize,
                                         .gradient = standardize_gradient,
                                         .decompose = decompose_standardize};
constexpr ir::Primitive kAttentionNode{.name = "attention", .infer = infer_attention, .decompose = decompose_attention};

}  // namespace

Tensor softmax(const Tensor& x, const Ints& axes) {
  return x.numel() == 0 ? x : ir::apply(kSoftmaxNode, {&x, 1}, ir::attr::Composite{axes, {}}).front();
}

Tensor log_softmax(const Tensor& x, const Ints& axes) {
  return x.numel() == 0 ? x : ir::apply(kLogSoftmaxNode, {&x, 1}, ir::attr::Composite{axes, {}}).front();
}

Tensors standardize(const Tensor& x, const Tensor& scale, const Tensor& offset, const Ints& axes, double epsilon,
                    bool by_share) {
  ir::attr::Composite settings{axes, {epsilon}};
  const int ranks = thread_state().ranks;
  const int64_t rows = thread_state().batch_rows;
  if (by_share && ranks > 1 && rows >= ranks && x.numel() > 0 && x.dim(0) % rows == 0) {
    settings.reals.insert(settings.reals.end(), {static_cast<double>(ranks), static_cast<double>(rows)});
  }
  return ir::apply(kStandardizeNode, Tensors{x, scale, offset}, settings);
}

bool is_share_mean(const ir::Node& node) { return node.primitive == &kShareMeanNode; }

Tensor attention(const Attention& operands) {
  const auto& [query, key, value, bias, mask, scale, is_causal, in_bfloat16] = operands;
  Tensors inputs{query, key, value, bias, mask};
  std::erase_if(inputs, [](const Tensor& input) { return !input.defined(); });
  const Ints flags{bias.defined() ? 1 : 0, mask.defined() ? 1 : 0, is_causal ? 1 : 0, in_bfloat16 ? 1 : 0};
  return ir::apply(kAttentionNode, inputs, ir::attr::Composite{flags, {scale}}).front();
}

}  // namespace cornu::composite
