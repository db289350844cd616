#pragma once
// What the convolution layers share; for Cornu's own sources.

#include <cornu/layers/layer.h>
#include <cornu/layers/window.h>

namespace cornu::layers {

/// The options once they are checked, with a stride and a dilation for each axis.
template <class Options>
Options with_window_per_axis(std::string_view owner, Options options, int rank) {
  checked(owner, options);
  options.strides = per_axis(owner, "strides", options.strides, rank);
  options.dilation_rate = per_axis(owner, "dilation_rate", options.dilation_rate, rank);
  return options;
}

void refuse_strided_dilation(std::string_view owner, const Sizes& strides, const Sizes& dilation_rate);

/// The saved form of a convolution layer. A depthwise one has no `filters`.
template <class Options>
Config convolution_config(const Layer& layer, std::optional<int64_t> filters, const Ints& kernel_size,
                          const Options& options) {
  Config config = layer.Layer::get_config();
  if (filters) config.set("filters", *filters);
  config.set("kernel_size", write_config(kernel_size));
  config.set("activity_regularizer", write_config(layer.activity_regularizer()));
  return write_options(options, std::move(config));
}

/// The number of channels of an input. An unknown one is an error.
int64_t known_channels(const Shape& input, std::string_view data_format);
/// Inputs with that one's rank and number of channels.
InputSpec same_channels(const Shape& input, std::string_view data_format);
/// (kernel_size..., rows, columns).
Shape kernel_shape(Ints kernel_size, int64_t rows, int64_t columns);
/// y plus the bias of each channel, if there is one.
Tensor with_bias(const Tensor& y, const Variable& bias, std::string_view data_format);

}  // namespace cornu::layers
