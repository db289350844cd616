#pragma once
// Layers that divide by a measure of length, and don't centre.

#include <cornu/core/ops/axes.h>
#include <cornu/layers/layer.h>

namespace cornu::layers {

struct RMSNormalizationOptions {
  CORNU_LAYER_OPTIONS((Axes, axis, -1), (double, epsilon, 1e-6, rules::kNonNegative))
};

/// `x / sqrt(mean(x * x) + epsilon) * scale`, with the mean along `axis`. As in Keras, `scale` has the sizes of those
/// axes and is broadcast against the last ones.
class RMSNormalization : public Layer {
 public:
  using Options = RMSNormalizationOptions;
  explicit RMSNormalization(const Options& options = {});
  Config get_config() const override;

  /// Undefined before the build.
  const Variable& scale() const { return scale_; }

 protected:
  void build(const SpecTree& inputs) override;
  TensorTree call(const TensorTree& inputs, const CallOptions& options) override;

 private:
  Options options_;
  Variable scale_;
};

struct UnitNormalizationOptions {
  CORNU_LAYER_OPTIONS((Axes, axis, -1))
};

/// x over its Euclidean norm along `axis`. Zeros stay zeros.
class UnitNormalization : public Layer {
 public:
  using Options = UnitNormalizationOptions;
  explicit UnitNormalization(const Options& options = {});
  Config get_config() const override;

 protected:
  TensorTree call(const TensorTree& inputs, const CallOptions& options) override;

 private:
  Options options_;
};

}  // namespace cornu::layers
