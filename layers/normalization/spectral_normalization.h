#pragma once

#include <cornu/layers/layer.h>

namespace cornu::layers {

struct SpectralNormalizationOptions {
  CORNU_LAYER_OPTIONS((int64_t, power_iterations, 1, rules::kPositive))
};

/// Wraps a layer that has a weight named "kernel" or "embeddings". Each call in training first divides that weight, in
/// place, by an estimate of its largest singular value, which power iteration refines from call to call.
class SpectralNormalization : public Layer {
 public:
  using Options = SpectralNormalizationOptions;
  explicit SpectralNormalization(const Ref<Layer>& layer, const Options& options = {});
  static SpectralNormalization from_config(const Config& config);
  Config get_config() const override;

  const Ref<Layer>& layer() const { return layer_; }

 protected:
  void build(const SpecTree& inputs) override;
  TensorTree call(const TensorTree& inputs, const CallOptions& options) override;

 private:
  void normalize_kernel() const;

  SpectralNormalizationOptions options_;
  Ref<Layer> layer_;
  Variable kernel_;
  /// The estimate of the kernel's first right singular vector, as a row.
  Variable vector_u_;
};

}  // namespace cornu::layers
