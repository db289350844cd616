#include <cornu/core/format.h>
#include <cornu/core/ops/ops.h>
#include <cornu/core/random/random.h>
#include <cornu/layers/attention/attention.h>

#include <algorithm>

namespace cornu::layers {
namespace {

const Registration kScoredAttention([] {
  register_builtin<Attention>("keras.layers", "Attention");
  register_builtin<AdditiveAttention>("keras.layers", "AdditiveAttention");
});

CallOptions scoring_call(const ScoringArguments& arguments) {
  Config settings = Config::dict();
  if (arguments.return_attention_scores) settings.set("return_attention_scores", true);
  if (arguments.use_causal_mask) settings.set("use_causal_mask", true);
  return {.training = arguments.training, .mask = arguments.mask, .settings = std::move(settings)};
}

void check_scored_inputs(const SpecTree& inputs) {
  const auto is_sequence = [](const SpecTree& input) { return input.is_leaf() && input.leaf().shape.rank() >= 2; };
  if (!inputs.is_list() || inputs.size() < 2 || inputs.size() > 3 ||
      !std::ranges::all_of(inputs.children(), is_sequence)) {
    fail("expected the list [query, value] or [query, value, key], each of 2 axes or more, got {}", inputs);
  }
  const Shape& query = inputs[0].leaf().shape;
  const Shape& value = inputs[1].leaf().shape;
  const Shape& key = inputs.children().back().leaf().shape;
  if (!Shape{query[-1], value[-2]}.matches({key[-1], key[-2]})) {
    fail(
        "the key must have the query's last axis and the value's steps, got a query of shape {}, a value of shape {} "
        "and a key of shape {}",
        query, value, key);
  }
}

/// An input's mask as bools, or an undefined tensor.
Tensor steps_kept(const Tensor& x) {
  const Tensor mask = x.mask();
  if (!mask.defined()) return {};
  if (mask.shape() != Ints(x.shape().begin(), x.shape().end() - 1)) {
    fail("a mask of shape {} does not fit an input of shape {}", mask.shape(), x.shape());
  }
  return ops::cast(mask, DType::Bool);
}

/// (batch, T, S, depth).
Tensor pair_sums(const Tensor& query, const Tensor& key) {
  return ops::expand_dims(query, -2) + ops::expand_dims(key, -3);
}

}  // namespace

ScoredAttention::ScoredAttention(const LayerOptions& options, double dropout, std::optional<int64_t> seed)
    : Layer(options), dropout_(dropout) {
  if (dropout > 0) generator_ = add_seed_generator(seed);
  set_supports_masking(true);
}

std::vector<std::string_view> ScoredAttention::call_parameters() const {
  return {"inputs", "return_attention_scores", "use_causal_mask"};
}

TensorTree ScoredAttention::operator()(const TensorTree& inputs, const ScoringArguments& arguments) & {
  return Layer::operator()(inputs, scoring_call(arguments));
}

TensorTree ScoredAttention::operator()(const TensorTree& inputs, const ScoringArguments& arguments) && {
  return std::move(*this).Layer::operator()(inputs, scoring_call(arguments));
}

void ScoredAttention::build(const SpecTree& inputs) {
  check_scored_inputs(inputs);
  build_scores(inputs[0].leaf().shape[-1]);
}

TensorTree ScoredAttention::call(const TensorTree& inputs, const CallOptions& options) {
  check_scored_inputs(specs_of(inputs));
  const Tensor& query = inputs[0];
  const Tensor& value = inputs[1];
  Tensor logits = scores(query, inputs.children().back());

  Tensor visible = steps_kept(value);
  if (visible.defined()) visible = ops::expand_dims(visible, -2);
  if (options.setting("use_causal_mask") == Config(true)) {
    const Tensor earlier = ops::expand_dims(ops::arange(logits.dim(-2)), 1) >= ops::arange(logits.dim(-1));
    visible = visible.defined() ? visible & earlier : earlier;
  }
  // Finite, so that a query with nothing to see gives no NaN.
  const double penalty = logits.dtype() == DType::Float16 ? 3e4 : 1e9;
  if (visible.defined()) logits = ops::where(visible, logits, logits - penalty);

  Tensor weights = ops::softmax(logits);
  if (options.training && generator_) weights = random::dropout(weights, dropout_, std::nullopt, *generator_);
  Tensor output = ops::matmul(weights, value);
  if (const Tensor kept = steps_kept(query); kept.defined()) output = ops::where(ops::expand_dims(kept, -1), output, 0);
  return options.setting("return_attention_scores") == Config(true) ? TensorTree{output, weights} : TensorTree(output);
}

TensorTree ScoredAttention::compute_mask(const TensorTree& inputs, const TensorTree& /*mask*/) {
  return inputs[0].leaf().mask();
}

Attention::Attention(const Options& options)
    : ScoredAttention(options, options.dropout, options.seed), options_(checked("Attention", options)) {}

Config Attention::get_config() const { return write_options(options_, Layer::get_config()); }

void Attention::build_scores(int64_t /*depth*/) {
  if (options_.use_scale) scale_ = add_weight("scale", {}, {.initializer = "ones"});
  if (options_.score_mode == "concat") {
    concat_score_weight_ = add_weight("concat_score_weight", {}, {.initializer = "ones"});
  }
}

Tensor Attention::scores(const Tensor& query, const Tensor& key) const {
  const auto scaled = [&](const Tensor& x) { return scale_.defined() ? x * scale_ : x; };
  if (options_.score_mode == "dot") return scaled(ops::einsum("...td,...sd->...ts", query, key));
  return ops::sum(ops::tanh(scaled(pair_sums(query, key))), -1) * concat_score_weight_;
}

AdditiveAttention::AdditiveAttention(const Options& options)
    : ScoredAttention(options, options.dropout, options.seed), options_(checked("AdditiveAttention", options)) {}

Config AdditiveAttention::get_config() const { return write_options(options_, Layer::get_config()); }

void AdditiveAttention::build_scores(int64_t depth) {
  if (!options_.use_scale) return;
  if (depth == kUnknown) fail("with use_scale, the last axis of the query must be known");
  scale_ = add_weight("scale", {depth});
}

Tensor AdditiveAttention::scores(const Tensor& query, const Tensor& key) const {
  const Tensor terms = ops::tanh(pair_sums(query, key));
  return ops::sum(scale_.defined() ? terms * scale_ : terms, -1);
}

}  // namespace cornu::layers
