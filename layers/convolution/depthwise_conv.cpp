#include <cornu/core/format.h>
#include <cornu/core/ops/convolution.h>
#include <cornu/layers/convolution/depthwise_conv.h>
#include <cornu/layers/convolution/parts.h>
#include <cornu/layers/kernel_options.h>
#include <cornu/layers/positional.h>

namespace cornu::layers {
namespace {

std::string depthwise_name(int rank) { return strformat("DepthwiseConv{}D", rank); }
std::string separable_name(int rank) { return strformat("SeparableConv{}D", rank); }

const Registration kDepthwiseConvolutions([] {
  register_builtin<DepthwiseConv1D>("keras.layers", depthwise_name(1));
  register_builtin<DepthwiseConv2D>("keras.layers", depthwise_name(2));
  register_builtin<SeparableConv1D>("keras.layers", separable_name(1));
  register_builtin<SeparableConv2D>("keras.layers", separable_name(2));
});

template <class Options>
WeightOptions depthwise_options(const Options& options) {
  return {.initializer = options.depthwise_initializer,
          .regularizer = options.depthwise_regularizer,
          .constraint = options.depthwise_constraint};
}

/// Keras 2 also saves these arguments of a plain convolution, which these layers never used.
ConfigReader depthwise_reader(const Config& config) {
  return ConfigReader(config)
      .allow({{"groups", 1}})
      .ignore({"kernel_initializer", "kernel_regularizer", "kernel_constraint"});
}

}  // namespace

template <int kRank>
DepthwiseConv<kRank>::DepthwiseConv(const Sizes& kernel_size, const DepthwiseConvOptions& options)
    : Layer(options),
      kernel_size_(per_axis(depthwise_name(kRank), "kernel_size", kernel_size, kRank)),
      options_(with_window_per_axis(depthwise_name(kRank), options, kRank)) {
  set_input_spec({.rank = kRank + 2});
}

template <int kRank>
DepthwiseConv<kRank> DepthwiseConv<kRank>::from_config(const Config& config) {
  return from_positional<DepthwiseConv, DepthwiseConvOptions, Sizes>(depthwise_reader(config), {"kernel_size"});
}

template <int kRank>
Config DepthwiseConv<kRank>::get_config() const {
  return convolution_config(*this, std::nullopt, kernel_size_, options_);
}

template <int kRank>
void DepthwiseConv<kRank>::build(const SpecTree& inputs) {
  const Shape& shape = inputs.leaf().shape;
  const int64_t channels = known_channels(shape, options_.data_format);
  const int64_t multiplier = options_.depth_multiplier;
  kernel_ = add_weight("kernel", kernel_shape(kernel_size_, channels, multiplier), depthwise_options(options_));
  if (options_.use_bias) bias_ = add_weight("bias", {channels * multiplier}, bias_options(options_));
  set_input_spec(same_channels(shape, options_.data_format));
}

template <int kRank>
TensorTree DepthwiseConv<kRank>::call(const TensorTree& inputs, const CallOptions& /*options*/) {
  const Tensor y = ops::depthwise_conv(inputs, kernel_, options_.strides, options_.padding, options_.data_format,
                                       options_.dilation_rate);
  return options_.activation(with_bias(y, bias_, options_.data_format));
}

template <int kRank>
SeparableConv<kRank>::SeparableConv(int64_t filters, const Sizes& kernel_size, const SeparableConvOptions& options)
    : Layer(options),
      filters_(checked(separable_name(kRank), "filters", filters, rules::kPositive)),
      kernel_size_(per_axis(separable_name(kRank), "kernel_size", kernel_size, kRank)),
      options_(with_window_per_axis(separable_name(kRank), options, kRank)) {
  set_input_spec({.rank = kRank + 2});
}

template <int kRank>
SeparableConv<kRank> SeparableConv<kRank>::from_config(const Config& config) {
  return from_positional<SeparableConv, SeparableConvOptions, int64_t, Sizes>(depthwise_reader(config),
                                                                              {"filters", "kernel_size"});
}

template <int kRank>
Config SeparableConv<kRank>::get_config() const {
  return convolution_config(*this, filters_, kernel_size_, options_);
}

template <int kRank>
void SeparableConv<kRank>::build(const SpecTree& inputs) {
  const Shape& shape = inputs.leaf().shape;
  const int64_t channels = known_channels(shape, options_.data_format);
  const int64_t multiplier = options_.depth_multiplier;
  depthwise_kernel_ =
      add_weight("depthwise_kernel", kernel_shape(kernel_size_, channels, multiplier), depthwise_options(options_));
  pointwise_kernel_ = add_weight("pointwise_kernel", kernel_shape(Ints(kRank, 1), channels * multiplier, filters_),
                                 {.initializer = options_.pointwise_initializer,
                                  .regularizer = options_.pointwise_regularizer,
                                  .constraint = options_.pointwise_constraint});
  if (options_.use_bias) bias_ = add_weight("bias", {filters_}, bias_options(options_));
  set_input_spec(same_channels(shape, options_.data_format));
}

template <int kRank>
TensorTree SeparableConv<kRank>::call(const TensorTree& inputs, const CallOptions& /*options*/) {
  const Tensor y = ops::separable_conv(inputs, depthwise_kernel_, pointwise_kernel_, options_.strides, options_.padding,
                                       options_.data_format, options_.dilation_rate);
  return options_.activation(with_bias(y, bias_, options_.data_format));
}

template class DepthwiseConv<1>;
template class DepthwiseConv<2>;
template class SeparableConv<1>;
template class SeparableConv<2>;

}  // namespace cornu::layers
