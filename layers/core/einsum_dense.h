#pragma once

#include <cornu/layers/activations.h>
#include <cornu/layers/layer.h>

namespace cornu::layers {

struct EinsumDenseOptions {
  CORNU_LAYER_OPTIONS((ActivationFunction, activation, {}),                   //
                      (std::optional<std::string>, bias_axes, std::nullopt),  //
                      (Ref<Initializer>, kernel_initializer, "glorot_uniform"),
                      (Ref<Initializer>, bias_initializer, "zeros"),  //
                      (Ref<Regularizer>, kernel_regularizer, {}),     //
                      (Ref<Regularizer>, bias_regularizer, {}),       //
                      (Ref<Constraint>, kernel_constraint, {}),       //
                      (Ref<Constraint>, bias_constraint, {}))
};

/// `activation(einsum(equation, x, kernel) + bias)`. The bias varies along the output's letters in `bias_axes`.
class EinsumDense : public Layer {
 public:
  using Options = EinsumDenseOptions;
  /// The equation is like "ab,bc->ac", "...b,bc->...c" or "ab...,bc->ac...". `output_shape` leaves out the batch axis
  /// and what "..." stands for, and may hold kUnknown for a size that the input gives.
  EinsumDense(std::string equation, Shape output_shape, const Options& options = {});
  static EinsumDense from_config(const Config& config);
  Config get_config() const override;

  /// Undefined before the build.
  const Variable& kernel() const { return kernel_; }
  /// Undefined before the build, and without `bias_axes`.
  const Variable& bias() const { return bias_; }

 protected:
  void build(const SpecTree& inputs) override;
  TensorTree call(const TensorTree& inputs, const CallOptions& options) override;

 private:
  std::string equation_;
  Shape output_shape_;
  EinsumDenseOptions options_;
  Variable kernel_;
  Variable bias_;
};

}  // namespace cornu::layers
