#pragma once

#include <cornu/layers/activations.h>
#include <cornu/layers/layer.h>
#include <cornu/layers/window.h>

namespace cornu::layers {

/// `strides`, `output_padding` and `dilation_rate` are one number, or one for each spatial axis.
struct ConvTransposeOptions {
  CORNU_LAYER_OPTIONS((Sizes, strides, 1),                                              //
                      (std::string, padding, "valid", rules::kPadding),                 //
                      (Sizes, output_padding, {}),                                      //
                      (std::string, data_format, "channels_last", rules::kDataFormat),  //
                      (Sizes, dilation_rate, 1),                                        //
                      (ActivationFunction, activation, {}),                             //
                      (bool, use_bias, true),                                           //
                      (Ref<Initializer>, kernel_initializer, "glorot_uniform"),         //
                      (Ref<Initializer>, bias_initializer, "zeros"),                    //
                      (Ref<Regularizer>, kernel_regularizer, {}),                       //
                      (Ref<Regularizer>, bias_regularizer, {}),                         //
                      (Ref<Constraint>, kernel_constraint, {}),                         //
                      (Ref<Constraint>, bias_constraint, {}))
};

/// `activation(conv_transpose(x, kernel) + bias)`, which spreads each position over a window of a larger output.
template <int kRank>
class ConvTranspose : public Layer {
 public:
  using Options = ConvTransposeOptions;
  ConvTranspose(int64_t filters, const Sizes& kernel_size, const Options& options = {});
  static ConvTranspose from_config(const Config& config);
  Config get_config() const override;

  /// (kernel_size..., filters, channels). Undefined before the build.
  const Variable& kernel() const { return kernel_; }
  /// (filters). Undefined before the build, and without `use_bias`.
  const Variable& bias() const { return bias_; }

 protected:
  void build(const SpecTree& inputs) override;
  TensorTree call(const TensorTree& inputs, const CallOptions& options) override;

 private:
  int64_t filters_;
  Ints kernel_size_;
  ConvTransposeOptions options_;
  Variable kernel_;
  Variable bias_;
};

extern template class ConvTranspose<1>;
extern template class ConvTranspose<2>;
extern template class ConvTranspose<3>;
using Conv1DTranspose = ConvTranspose<1>;
using Conv2DTranspose = ConvTranspose<2>;
using Conv3DTranspose = ConvTranspose<3>;

}  // namespace cornu::layers
