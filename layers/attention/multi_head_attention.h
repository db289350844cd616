#pragma once

#include <cornu/core/ops/axes.h>
#include <cornu/layers/core/einsum_dense.h>

namespace cornu::layers {

/// The fields that MultiHeadAttention and GroupQueryAttention end with, for CORNU_LAYER_OPTIONS.
// clang-format off
#define CORNU_PROJECTION_FIELDS_                                              \
  (std::optional<int64_t>, sliding_window, std::nullopt, rules::kPositive),  \
  (Ref<Initializer>, kernel_initializer, "glorot_uniform"),                  \
  (Ref<Initializer>, bias_initializer, "zeros"),                             \
  (Ref<Regularizer>, kernel_regularizer, {}),                                \
  (Ref<Regularizer>, bias_regularizer, {}),                                  \
  (Ref<Constraint>, kernel_constraint, {}),                                  \
  (Ref<Constraint>, bias_constraint, {}),                                    \
  (bool, use_gate, false),                                                   \
  (std::optional<int64_t>, seed, std::nullopt)
// clang-format on

struct MultiHeadAttentionOptions {
  CORNU_LAYER_OPTIONS((std::optional<int64_t>, value_dim, std::nullopt, rules::kPositive),
                      (double, dropout, 0.0, rules::kBelowOne),     //
                      (bool, use_bias, true),                       //
                      (Sizes, output_shape, {}, rules::kPositive),  //
                      (Axes, attention_axes, {}),                   //
                      CORNU_PROJECTION_FIELDS_)
};

/// The keyword arguments of an attention layer's call. A query sees a key where every mask allows it.
struct AttentionArguments {
  /// By default the value.
  Tensor key = {};
  /// By default the masks that ride on the query, the value and the key.
  Tensor query_mask = {};
  Tensor value_mask = {};
  Tensor key_mask = {};
  /// (batch, T, S), or anything else that broadcasts to the scores once it has an axis for the heads.
  Tensor attention_mask = {};
  /// Whether to return `{output, scores}`, with scores of shape (batch, heads, T, S).
  bool return_attention_scores = false;
  Training training = {};
  /// Whether query t sees no key after t.
  bool use_causal_mask = false;
};

/// Projects a query (batch, T, features) and a key and value (batch, S, features) to `num_heads` heads, lets each query
/// take a weighted mean of the values, and projects the heads to `output_shape`, by default the query's features.
/// Inputs of higher rank attend along `attention_axes`, by default all but the first and the last.
class MultiHeadAttention : public Layer {
 public:
  using Options = MultiHeadAttentionOptions;
  using CallArguments = AttentionArguments;

  MultiHeadAttention(int64_t num_heads, int64_t key_dim, const Options& options = {});
  static MultiHeadAttention from_config(const Config& config);
  Config get_config() const override;
  std::vector<std::string_view> call_parameters() const override;

  /// `attention(x, x, {.use_causal_mask = true})`.
  TensorTree operator()(const Tensor& query, const Tensor& value, const AttentionArguments& arguments = {}) &;
  TensorTree operator()(const Tensor& query, const Tensor& value, const AttentionArguments& arguments = {}) &&;
  using Layer::operator();

  /// The projections. Each is empty before the build.
  const Ref<EinsumDense>& query_dense() const { return query_dense_; }
  const Ref<EinsumDense>& key_dense() const { return key_dense_; }
  const Ref<EinsumDense>& value_dense() const { return value_dense_; }
  const Ref<EinsumDense>& output_dense() const { return output_dense_; }

 protected:
  struct Heads {
    int64_t of_query;
    int64_t of_key_and_value;
    int64_t key_dim;
  };

  /// `prefix` goes before the attribute names of the four projections. The arguments must have been checked.
  MultiHeadAttention(const LayerOptions& base, const Heads& heads, const MultiHeadAttentionOptions& options,
                     std::string prefix);
  const Heads& heads() const { return heads_; }

  void build_with_arguments(const SpecTree& inputs, const SpecTree& arguments) override;
  TensorTree call(const TensorTree& inputs, const CallOptions& options) override;
  TensorTree compute_mask(const TensorTree& inputs, const TensorTree& mask) override;

 private:
  Ref<EinsumDense> add_projection(std::string attribute, std::string name, const Shape& input, int64_t summed_axes,
                                  const Ints& sizes, const ActivationFunction& activation = {});

  Heads heads_;
  int64_t value_dim_;
  std::string prefix_;
  MultiHeadAttentionOptions options_;
  std::optional<random::SeedGenerator> generator_;
  Ref<EinsumDense> query_dense_;
  Ref<EinsumDense> key_dense_;
  Ref<EinsumDense> gate_dense_;
  Ref<EinsumDense> value_dense_;
  Ref<EinsumDense> output_dense_;
};

}  // namespace cornu::layers
