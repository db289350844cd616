#pragma once
// Attention without projections. A layer is called on `{query, value}` or `{query, value, key}`, of shapes
// (batch, T, depth), (batch, S, features) and (batch, S, depth), and gives (batch, T, features). No query sees a masked
// value, and a masked query gives zeros.

#include <cornu/layers/layer.h>

namespace cornu::layers {

/// The keyword arguments of a call.
struct ScoringArguments {
  /// A list with a mask for each input. By default those that ride on them.
  TensorTree mask = {};
  Training training = {};
  /// Whether to return `{output, scores}`, with scores of shape (batch, T, S), after dropout.
  bool return_attention_scores = false;
  /// Whether query t sees no key after t.
  bool use_causal_mask = false;
};

/// Gives each query a mean of the values, weighted by the softmax of a score that a subclass defines.
class ScoredAttention : public Layer {
 public:
  using CallArguments = ScoringArguments;

  std::vector<std::string_view> call_parameters() const override;
  /// `attention({x, x}, {.use_causal_mask = true})`.
  TensorTree operator()(const TensorTree& inputs, const ScoringArguments& arguments = {}) &;
  TensorTree operator()(const TensorTree& inputs, const ScoringArguments& arguments = {}) &&;

 protected:
  ScoredAttention(const LayerOptions& options, double dropout, std::optional<int64_t> seed);

  /// Makes the weights for queries and keys of this depth, which may be unknown.
  virtual void build_scores(int64_t depth) = 0;
  /// (batch, T, S).
  virtual Tensor scores(const Tensor& query, const Tensor& key) const = 0;

  void build(const SpecTree& inputs) final;
  TensorTree call(const TensorTree& inputs, const CallOptions& options) final;
  TensorTree compute_mask(const TensorTree& inputs, const TensorTree& mask) final;

 private:
  double dropout_;
  std::optional<random::SeedGenerator> generator_;
};

struct AttentionOptions {
  CORNU_LAYER_OPTIONS((bool, use_scale, false),  //
                      (std::string, score_mode, "dot", rules::one_of(R"("dot" or "concat")")),
                      (double, dropout, 0.0, rules::kBelowOne),  //
                      (std::optional<int64_t>, seed, std::nullopt))
};

/// Luong's attention. The score is `scale * dot(query, key)`, or for "concat" `w * sum(tanh(scale * (query + key)))`,
/// where w and, with `use_scale`, the scale are trained scalars.
class Attention : public ScoredAttention {
 public:
  using Options = AttentionOptions;
  explicit Attention(const Options& options = {});
  Config get_config() const override;

 protected:
  void build_scores(int64_t depth) override;
  Tensor scores(const Tensor& query, const Tensor& key) const override;

 private:
  Options options_;
  Variable scale_;
  Variable concat_score_weight_;
};

struct AdditiveAttentionOptions {
  CORNU_LAYER_OPTIONS((bool, use_scale, true), (double, dropout, 0.0, rules::kBelowOne),
                      (std::optional<int64_t>, seed, std::nullopt))
};

/// Bahdanau's attention. The score is `sum(scale * tanh(query + key))`, with a trained vector if `use_scale` is set.
class AdditiveAttention : public ScoredAttention {
 public:
  using Options = AdditiveAttentionOptions;
  explicit AdditiveAttention(const Options& options = {});
  Config get_config() const override;

 protected:
  void build_scores(int64_t depth) override;
  Tensor scores(const Tensor& query, const Tensor& key) const override;

 private:
  Options options_;
  Variable scale_;
};

}  // namespace cornu::layers
