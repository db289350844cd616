#include <cornu/core/format.h>
#include <cornu/core/ops/operators.h>
#include <cornu/core/ops/shaping.h>
#include <cornu/layers/convolution/parts.h>

#include <algorithm>

namespace cornu::layers {

void refuse_strided_dilation(std::string_view owner, const Sizes& strides, const Sizes& dilation_rate) {
  if (std::ranges::max(strides.values()) > 1 && std::ranges::max(dilation_rate.values()) > 1) {
    fail("{}: strides and dilation_rate can't both be above 1, got {} and {}", owner, write_config(strides),
         write_config(dilation_rate));
  }
}

int64_t known_channels(const Shape& input, std::string_view data_format) {
  const int64_t channels = input[channel_axis_of(data_format)];
  if (channels == kUnknown) fail("the number of channels of its input must be known, got shape {}", input);
  return channels;
}

InputSpec same_channels(const Shape& input, std::string_view data_format) {
  const int64_t axis = channel_axis_of(data_format);
  return {.rank = input.rank(), .axes = {{axis, input[axis]}}};
}

Shape kernel_shape(Ints kernel_size, int64_t rows, int64_t columns) {
  kernel_size.insert(kernel_size.end(), {rows, columns});
  return kernel_size;
}

Tensor with_bias(const Tensor& y, const Variable& bias, std::string_view data_format) {
  if (!bias.defined()) return y;
  if (channel_axis_of(data_format) == -1) return y + bias;
  return y + ops::reshape(bias, Shape(Ints(y.rank() - 1, 1)).with(0, y.dim(1)));
}

}  // namespace cornu::layers
