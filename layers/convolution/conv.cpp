#include <cornu/core/format.h>
#include <cornu/core/ops/ops.h>
#include <cornu/layers/convolution/conv.h>
#include <cornu/layers/convolution/parts.h>
#include <cornu/layers/kernel_options.h>
#include <cornu/layers/positional.h>

namespace cornu::layers {
namespace {

std::string conv_name(int rank) { return strformat("Conv{}D", rank); }

const Registration kConvolutions([] {
  register_builtin<Conv1D>("keras.layers", conv_name(1));
  register_builtin<Conv2D>("keras.layers", conv_name(2));
  register_builtin<Conv3D>("keras.layers", conv_name(3));
});

/// The options with a stride and a dilation for each axis, once they fit together.
ConvOptions settled_options(ConvOptions options, int rank, int64_t filters) {
  const std::string owner = conv_name(rank);
  options = with_window_per_axis(owner, options, rank);
  if (rank != 1) check_argument(owner, "padding", options.padding, rules::kPadding);
  refuse_strided_dilation(owner, options.strides, options.dilation_rate);
  if (filters % options.groups != 0) {
    fail("{}: filters must be a multiple of groups, got {} and {}", owner, filters, options.groups);
  }
  return options;
}

}  // namespace

template <int kRank>
Conv<kRank>::Conv(int64_t filters, const Sizes& kernel_size, const ConvOptions& options)
    : Layer(options),
      filters_(checked(conv_name(kRank), "filters", filters, rules::kPositive)),
      kernel_size_(per_axis(conv_name(kRank), "kernel_size", kernel_size, kRank)),
      options_(settled_options(options, kRank, filters)) {
  set_input_spec({.rank = kRank + 2});
}

template <int kRank>
Conv<kRank> Conv<kRank>::from_config(const Config& config) {
  return from_positional<Conv, ConvOptions, int64_t, Sizes>(
      ConfigReader(config).allow({{"lora_rank", {}}, {"lora_alpha", {}}}), {"filters", "kernel_size"});
}

template <int kRank>
Config Conv<kRank>::get_config() const {
  return convolution_config(*this, filters_, kernel_size_, options_);
}

template <int kRank>
void Conv<kRank>::build(const SpecTree& inputs) {
  const Shape& shape = inputs.leaf().shape;
  const int64_t channels = known_channels(shape, options_.data_format);
  if (channels % options_.groups != 0) {
    fail("the number of channels of its input must be a multiple of groups, {}, got shape {}", options_.groups, shape);
  }
  kernel_ =
      add_weight("kernel", kernel_shape(kernel_size_, channels / options_.groups, filters_), kernel_options(options_));
  if (options_.use_bias) bias_ = add_weight("bias", {filters_}, bias_options(options_));
  set_input_spec(same_channels(shape, options_.data_format));
}

template <int kRank>
TensorTree Conv<kRank>::call(const TensorTree& inputs, const CallOptions& /*options*/) {
  const bool channels_first = options_.data_format == "channels_first";
  const bool causal = options_.padding == "causal";
  Tensor x = inputs;
  if (causal) {
    // No output sees a later step if all the padding comes first.
    const int64_t reach = options_.dilation_rate.values().front() * (kernel_size_.front() - 1);
    x = channels_first ? ops::pad(x, {{0, 0}, {0, 0}, {reach, 0}}) : ops::pad(x, {{0, 0}, {reach, 0}, {0, 0}});
  }
  const Tensor y = ops::conv(x, kernel_, options_.strides, causal ? "valid" : options_.padding, options_.data_format,
                             options_.dilation_rate);
  return options_.activation(with_bias(y, bias_, options_.data_format));
}

template class Conv<1>;
template class Conv<2>;
template class Conv<3>;

}  // namespace cornu::layers
