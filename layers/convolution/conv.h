#pragma once

#include <cornu/layers/activations.h>
#include <cornu/layers/layer.h>
#include <cornu/layers/window.h>

namespace cornu::layers {

/// `strides` and `dilation_rate` are one number, or one for each spatial axis. Only Conv1D has "causal" padding.
struct ConvOptions {
  CORNU_LAYER_OPTIONS((Sizes, strides, 1),
                      (std::string, padding, "valid", rules::one_of(R"("valid", "same" or "causal")")),
                      (std::string, data_format, "channels_last", rules::kDataFormat),  //
                      (Sizes, dilation_rate, 1),                                        //
                      (int64_t, groups, 1, rules::kPositive),                           //
                      (ActivationFunction, activation, {}),                             //
                      (bool, use_bias, true),                                           //
                      (Ref<Initializer>, kernel_initializer, "glorot_uniform"),
                      (Ref<Initializer>, bias_initializer, "zeros"),  //
                      (Ref<Regularizer>, kernel_regularizer, {}),     //
                      (Ref<Regularizer>, bias_regularizer, {}),       //
                      (Ref<Constraint>, kernel_constraint, {}),       //
                      (Ref<Constraint>, bias_constraint, {}))
};

/// `activation(conv(x, kernel) + bias)`, over `kRank` spatial axes.
template <int kRank>
class Conv : public Layer {
 public:
  using Options = ConvOptions;
  Conv(int64_t filters, const Sizes& kernel_size, const Options& options = {});
  static Conv from_config(const Config& config);
  Config get_config() const override;

  /// (kernel_size..., channels / groups, filters). Undefined before the build.
  const Variable& kernel() const { return kernel_; }
  /// (filters). Undefined before the build, and without `use_bias`.
  const Variable& bias() const { return bias_; }

 protected:
  void build(const SpecTree& inputs) override;
  TensorTree call(const TensorTree& inputs, const CallOptions& options) override;

 private:
  int64_t filters_;
  Ints kernel_size_;
  ConvOptions options_;
  Variable kernel_;
  Variable bias_;
};

extern template class Conv<1>;
extern template class Conv<2>;
extern template class Conv<3>;
using Conv1D = Conv<1>;
using Conv2D = Conv<2>;
using Conv3D = Conv<3>;

}  // namespace cornu::layers
