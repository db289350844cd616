#pragma once
// Windows that slide over one to three spatial axes. `padding` is "valid" (none) or "same" (enough for an output of
// ceil(size / stride)). `data_format` is "channels_last", (batch, spatial..., channels), or "channels_first".

#include <cornu/core/ops/axes.h>
#include <cornu/core/tensor.h>

namespace cornu::ops {

/// Cross-correlation with a kernel of shape (spatial..., channels / groups, filters), which tells the number of groups.
Tensor conv(const Tensor& inputs, const Tensor& kernel, const Sizes& strides = 1, const std::string& padding = "valid",
            const std::string& data_format = "channels_last", const Sizes& dilation_rate = 1);

/// The largest value in each window. By default the strides are the pool's size.
Tensor max_pool(const Tensor& inputs, const Sizes& pool_size, const Sizes& strides = {},
                const std::string& padding = "valid", const std::string& data_format = "channels_last");
/// The mean of each window, in which padding does not count.
Tensor average_pool(const Tensor& inputs, const Sizes& pool_size, const Sizes& strides = {},
                    const std::string& padding = "valid", const std::string& data_format = "channels_last");

}  // namespace cornu::ops
