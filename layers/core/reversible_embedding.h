#pragma once

#include <cornu/layers/core/embedding.h>

namespace cornu::layers {

/// `reverse_dtype` is the type of the reverse product, and `logit_soft_cap` a limit that the logits approach by tanh.
struct ReversibleEmbeddingOptions {
  CORNU_LAYER_OPTIONS((bool, tie_weights, true),                              //
                      (Ref<Initializer>, embeddings_initializer, "uniform"),  //
                      (Ref<Regularizer>, embeddings_regularizer, {}),         //
                      (Ref<Constraint>, embeddings_constraint, {}),           //
                      (bool, mask_zero, false),                               //
                      (std::optional<DType>, reverse_dtype, std::nullopt),
                      (std::optional<double>, logit_soft_cap, std::nullopt, rules::kPositive))
};

/// An Embedding that also turns vectors into a logit for each index, by the same table unless `tie_weights` is off.
/// For that, call it with `{.settings = Config::dict({{"reverse", true}})}`.
class ReversibleEmbedding : public Embedding {
 public:
  using Options = ReversibleEmbeddingOptions;
  ReversibleEmbedding(int64_t input_dim, int64_t output_dim, const Options& options = {});
  static ReversibleEmbedding from_config(const Config& config);
  Config get_config() const override;
  std::vector<std::string_view> call_parameters() const override { return {"inputs", "reverse"}; }

  /// (output_dim, input_dim). Undefined before the build, and with `tie_weights`.
  const Variable& reverse_embeddings() const { return reverse_embeddings_; }

 protected:
  void build(const SpecTree& inputs) override;
  TensorTree call(const TensorTree& inputs, const CallOptions& options) override;
  TensorTree compute_mask(const TensorTree& inputs, const TensorTree& mask) override;

 private:
  Options own_options_;
  Variable reverse_embeddings_;
};

}  // namespace cornu::layers
