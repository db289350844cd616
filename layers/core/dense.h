#pragma once

#include <cornu/layers/activations.h>
#include <cornu/layers/layer.h>

namespace cornu::layers {

struct DenseOptions {
  CORNU_LAYER_OPTIONS((ActivationFunction, activation, {}),  //
                      (bool, use_bias, true),                //
                      (Ref<Initializer>, kernel_initializer, "glorot_uniform"),
                      (Ref<Initializer>, bias_initializer, "zeros"),  //
                      (Ref<Regularizer>, kernel_regularizer, {}),     //
                      (Ref<Regularizer>, bias_regularizer, {}),       //
                      (Ref<Constraint>, kernel_constraint, {}),       //
                      (Ref<Constraint>, bias_constraint, {}))
};

/// `activation(x @ kernel + bias)`, over the last axis.
class Dense : public Layer {
 public:
  using Options = DenseOptions;
  explicit Dense(int64_t units, const Options& options = {});
  static Dense from_config(const Config& config);
  Config get_config() const override;

  int64_t units() const { return units_; }
  /// (inputs, units). Undefined before the build.
  const Variable& kernel() const { return kernel_; }
  /// (units). Undefined before the build, and without `use_bias`.
  const Variable& bias() const { return bias_; }

 protected:
  void build(const SpecTree& inputs) override;
  TensorTree call(const TensorTree& inputs, const CallOptions& options) override;

 private:
  int64_t units_;
  DenseOptions options_;
  Variable kernel_;
  Variable bias_;
};

}  // namespace cornu::layers
