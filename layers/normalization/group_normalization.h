#pragma once

#include <cornu/layers/layer.h>

namespace cornu::layers {

/// `groups` divides the size of `axis`; -1 gives each channel its own, which is instance normalization.
struct GroupNormalizationOptions {
  CORNU_LAYER_OPTIONS((int64_t, groups, 32),                          //
                      (int64_t, axis, -1),                            //
                      (double, epsilon, 1e-3, rules::kNonNegative),   //
                      (bool, center, true),                           //
                      (bool, scale, true),                            //
                      (Ref<Initializer>, beta_initializer, "zeros"),  //
                      (Ref<Initializer>, gamma_initializer, "ones"),  //
                      (Ref<Regularizer>, beta_regularizer, {}),       //
                      (Ref<Regularizer>, gamma_regularizer, {}),      //
                      (Ref<Constraint>, beta_constraint, {}),         //
                      (Ref<Constraint>, gamma_constraint, {}))
};

/// `(x - mean) / sqrt(variance + epsilon) * gamma + beta`, with the statistics of each sample's group of channels over
/// all positions, and a `gamma` and a `beta` for each channel.
class GroupNormalization : public Layer {
 public:
  using Options = GroupNormalizationOptions;
  explicit GroupNormalization(const Options& options = {});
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
