#pragma once
// Kernels that slide over one to three spatial axes. `padding` is "valid" (none) or "same" (enough for an output of
// ceil(size / stride)). `data_format` is "channels_last", (batch, spatial..., channels), or "channels_first".

#include <cornu/core/ops/axes.h>
#include <cornu/core/tensor.h>

namespace cornu::ops {

/// Cross-correlation with a kernel of shape (spatial..., channels / groups, filters), which tells the number of groups.
Tensor conv(const Tensor& inputs, const Tensor& kernel, const Sizes& strides = 1, const std::string& padding = "valid",
            const std::string& data_format = "channels_last", const Sizes& dilation_rate = 1);

/// Each channel with filters of its own: the kernel is (spatial..., channels, multiplier).
Tensor depthwise_conv(const Tensor& inputs, const Tensor& kernel, const Sizes& strides = 1,
                      const std::string& padding = "valid", const std::string& data_format = "channels_last",
                      const Sizes& dilation_rate = 1);

/// `depthwise_conv`, and then `conv` with a kernel of shape (1..., channels * multiplier, filters).
Tensor separable_conv(const Tensor& inputs, const Tensor& depthwise_kernel, const Tensor& pointwise_kernel,
                      const Sizes& strides = 1, const std::string& padding = "valid",
                      const std::string& data_format = "channels_last", const Sizes& dilation_rate = 1);

/// The transpose of `conv` as a linear map, with a kernel of shape (spatial..., filters, channels). "same" gives
/// size * stride positions. `output_padding`, less than the stride, picks another of the sizes that `conv` would map
/// to the input's.
Tensor conv_transpose(const Tensor& inputs, const Tensor& kernel, const Sizes& strides = 1,
                      const std::string& padding = "valid", const Sizes& output_padding = {},
                      const std::string& data_format = "channels_last", const Sizes& dilation_rate = 1);

}  // namespace cornu::ops
