#include <cornu/core/format.h>
#include <cornu/core/ops/ops.h>
#include <cornu/layers/convolution/conv.h>
#include <cornu/layers/kernel_options.h>

#include <algorithm>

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
  checked(owner, options);
  if (rank != 1) check_argument(owner, "padding", options.padding, rules::kPadding);
  options.strides = per_axis(owner, "strides", options.strides, rank);
  options.dilation_rate = per_axis(owner, "dilation_rate", options.dilation_rate, rank);
  if (std::ranges::max(options.strides.values()) > 1 && std::ranges::max(options.dilation_rate.values()) > 1) {
    fail("{}: strides and dilation_rate can't both be above 1, got {} and {}", owner, write_config(options.strides),
         write_config(options.dilation_rate));
  }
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
  ConfigReader reader(config);
  const auto filters = reader.take<int64_t>("filters");
  const auto kernel_size = reader.take<Sizes>("kernel_size");
  return {filters, kernel_size, reader.allow({{"lora_rank", {}}, {"lora_alpha", {}}}).finish<ConvOptions>()};
}

template <int kRank>
Config Conv<kRank>::get_config() const {
  Config config = Layer::get_config();
  config.set("filters", filters_);
  config.set("kernel_size", write_config(kernel_size_));
  config.set("activity_regularizer", write_config(activity_regularizer()));
  return write_options(options_, std::move(config));
}

template <int kRank>
void Conv<kRank>::build(const SpecTree& inputs) {
  const Shape& shape = inputs.leaf().shape;
  const int64_t channels = shape[channel_axis()];
  if (channels == kUnknown) fail("the number of channels of its input must be known, got shape {}", shape);
  if (channels % options_.groups != 0) {
    fail("the number of channels of its input must be a multiple of groups, {}, got shape {}", options_.groups, shape);
  }
  Ints kernel_shape = kernel_size_;
  kernel_shape.insert(kernel_shape.end(), {channels / options_.groups, filters_});
  kernel_ = add_weight("kernel", kernel_shape, kernel_options(options_));
  if (options_.use_bias) bias_ = add_weight("bias", {filters_}, bias_options(options_));
  set_input_spec({.rank = kRank + 2, .axes = {{channel_axis(), channels}}});
}

template <int kRank>
TensorTree Conv<kRank>::call(const TensorTree& inputs, const CallOptions& /*options*/) {
  const bool channels_first = channel_axis() == 1;
  const bool causal = options_.padding == "causal";
  Tensor x = inputs;
  if (causal) {
    // No output sees a later step if all the padding comes first.
    const int64_t reach = options_.dilation_rate.values().front() * (kernel_size_.front() - 1);
    x = channels_first ? ops::pad(x, {{0, 0}, {0, 0}, {reach, 0}}) : ops::pad(x, {{0, 0}, {reach, 0}, {0, 0}});
  }
  Tensor y = ops::conv(x, kernel_, options_.strides, causal ? "valid" : options_.padding, options_.data_format,
                       options_.dilation_rate);
  if (bias_.defined()) {
    y = y + (channels_first ? ops::reshape(bias_, Shape(Ints(kRank + 1, 1)).with(0, filters_)) : bias_.value());
  }
  return options_.activation(y);
}

template class Conv<1>;
template class Conv<2>;
template class Conv<3>;

}  // namespace cornu::layers
