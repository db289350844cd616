#pragma once

#include <cornu/layers/layer.h>

namespace cornu::layers {

struct EmbeddingOptions {
  /// The table to start from, in place of the initializer's.
  Tensor weights = {};
  CORNU_LAYER_OPTIONS((Ref<Initializer>, embeddings_initializer, "uniform"),  //
                      (Ref<Regularizer>, embeddings_regularizer, {}),         //
                      (Ref<Constraint>, embeddings_constraint, {}),           //
                      (bool, mask_zero, false))
};

/// Looks up a vector for each index. An index outside [0, input_dim) is an error. With `mask_zero`, 0 is padding.
class Embedding : public Layer {
 public:
  using Options = EmbeddingOptions;
  Embedding(int64_t input_dim, int64_t output_dim, const Options& options = {});
  static Embedding from_config(const Config& config);
  Config get_config() const override;

  /// (input_dim, output_dim). Undefined before the build.
  const Variable& embeddings() const { return embeddings_; }

 protected:
  /// For a `from_config`: quantized and LoRA tables are not supported.
  static ConfigReader table_reader(const Config& config);

  void build(const SpecTree& inputs) override;
  TensorTree call(const TensorTree& inputs, const CallOptions& options) override;
  TensorTree compute_mask(const TensorTree& inputs, const TensorTree& mask) override;

 private:
  int64_t input_dim_;
  int64_t output_dim_;
  EmbeddingOptions options_;
  Variable embeddings_;
};

}  // namespace cornu::layers
