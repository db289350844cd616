#pragma once
// Convolutions that filter each channel on its own.

#include <cornu/layers/activations.h>
#include <cornu/layers/layer.h>
#include <cornu/layers/window.h>

namespace cornu::layers {

/// `strides` and `dilation_rate` are one number, or one for each spatial axis.
struct DepthwiseConvOptions {
  CORNU_LAYER_OPTIONS((Sizes, strides, 1),                                              //
                      (std::string, padding, "valid", rules::kPadding),                 //
                      (int64_t, depth_multiplier, 1, rules::kPositive),                 //
                      (std::string, data_format, "channels_last", rules::kDataFormat),  //
                      (Sizes, dilation_rate, 1),                                        //
                      (ActivationFunction, activation, {}),                             //
                      (bool, use_bias, true),                                           //
                      (Ref<Initializer>, depthwise_initializer, "glorot_uniform"),      //
                      (Ref<Initializer>, bias_initializer, "zeros"),                    //
                      (Ref<Regularizer>, depthwise_regularizer, {}),                    //
                      (Ref<Regularizer>, bias_regularizer, {}),                         //
                      (Ref<Constraint>, depthwise_constraint, {}),                      //
                      (Ref<Constraint>, bias_constraint, {}))
};

/// `activation(depthwise_conv(x, kernel) + bias)`, with `depth_multiplier` outputs for each channel.
template <int kRank>
class DepthwiseConv : public Layer {
 public:
  using Options = DepthwiseConvOptions;
  explicit DepthwiseConv(const Sizes& kernel_size, const Options& options = {});
  static DepthwiseConv from_config(const Config& config);
  Config get_config() const override;

  /// (kernel_size..., channels, depth_multiplier). Undefined before the build.
  const Variable& kernel() const { return kernel_; }
  /// (channels * depth_multiplier). Undefined before the build, and without `use_bias`.
  const Variable& bias() const { return bias_; }

 protected:
  void build(const SpecTree& inputs) override;
  TensorTree call(const TensorTree& inputs, const CallOptions& options) override;

 private:
  Ints kernel_size_;
  DepthwiseConvOptions options_;
  Variable kernel_;
  Variable bias_;
};

struct SeparableConvOptions {
  CORNU_LAYER_OPTIONS((Sizes, strides, 1),                                              //
                      (std::string, padding, "valid", rules::kPadding),                 //
                      (std::string, data_format, "channels_last", rules::kDataFormat),  //
                      (Sizes, dilation_rate, 1),                                        //
                      (int64_t, depth_multiplier, 1, rules::kPositive),                 //
                      (ActivationFunction, activation, {}),                             //
                      (bool, use_bias, true),                                           //
                      (Ref<Initializer>, depthwise_initializer, "glorot_uniform"),      //
                      (Ref<Initializer>, pointwise_initializer, "glorot_uniform"),      //
                      (Ref<Initializer>, bias_initializer, "zeros"),                    //
                      (Ref<Regularizer>, depthwise_regularizer, {}),                    //
                      (Ref<Regularizer>, pointwise_regularizer, {}),                    //
                      (Ref<Regularizer>, bias_regularizer, {}),                         //
                      (Ref<Constraint>, depthwise_constraint, {}),                      //
                      (Ref<Constraint>, pointwise_constraint, {}),                      //
                      (Ref<Constraint>, bias_constraint, {}))
};

/// A depthwise convolution, then one of size 1 that mixes the channels, then the bias and the activation.
template <int kRank>
class SeparableConv : public Layer {
 public:
  using Options = SeparableConvOptions;
  SeparableConv(int64_t filters, const Sizes& kernel_size, const Options& options = {});
  static SeparableConv from_config(const Config& config);
  Config get_config() const override;

  /// Each is undefined before the build, and the bias also without `use_bias`.
  const Variable& depthwise_kernel() const { return depthwise_kernel_; }
  const Variable& pointwise_kernel() const { return pointwise_kernel_; }
  const Variable& bias() const { return bias_; }

 protected:
  void build(const SpecTree& inputs) override;
  TensorTree call(const TensorTree& inputs, const CallOptions& options) override;

 private:
  int64_t filters_;
  Ints kernel_size_;
  SeparableConvOptions options_;
  Variable depthwise_kernel_;
  Variable pointwise_kernel_;
  Variable bias_;
};

extern template class DepthwiseConv<1>;
extern template class DepthwiseConv<2>;
extern template class SeparableConv<1>;
extern template class SeparableConv<2>;
using DepthwiseConv1D = DepthwiseConv<1>;
using DepthwiseConv2D = DepthwiseConv<2>;
using SeparableConv1D = SeparableConv<1>;
using SeparableConv2D = SeparableConv<2>;

}  // namespace cornu::layers
