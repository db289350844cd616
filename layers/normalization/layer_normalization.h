#pragma once

#include <cornu/core/ops/axes.h>
#include <cornu/layers/layer.h>

namespace cornu::layers {

struct LayerNormalizationOptions {
  CORNU_LAYER_OPTIONS((Axes, axis, -1),                               //
                      (double, epsilon, 1e-3, rules::kNonNegative),   //
                      (bool, center, true),                           //
                      (bool, scale, true),                            //
                      (Ref<Initializer>, beta_initializer, "zeros"),  //
                      (Ref<Initializer>, gamma_initializer, "ones"),  //
                      (Ref<Regularizer>, beta_regularizer, {}),       //
                      (Ref<Regularizer>, gamma_regularizer, {}),      //
                      (Ref<Constraint>, beta_constraint, {}),         //
                      (Ref<Constraint>, gamma_constraint, {}),        //
                      (bool, rms_scaling, false))
};

/// `(x - mean) / sqrt(variance + epsilon) * gamma + beta`, with each sample's own statistics along `axis`.
/// With `rms_scaling` it is `x / sqrt(variance + epsilon) * gamma`.
class LayerNormalization : public Layer {
 public:
  using Options = LayerNormalizationOptions;
  explicit LayerNormalization(const Options& options = {});
  Config get_config() const override;

  /// Each is undefined before the build; `gamma` also without `scale`, and `beta` without `center`.
  const Variable& gamma() const { return gamma_; }
  const Variable& beta() const { return beta_; }

 protected:
  void build(const SpecTree& inputs) override;
  TensorTree call(const TensorTree& inputs, const CallOptions& options) override;

 private:
  Options options_;
  Variable gamma_;
  Variable beta_;
};

}  // namespace cornu::layers
