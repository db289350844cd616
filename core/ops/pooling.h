#pragma once
// Windows that slide over one to three spatial axes. `padding` and `data_format` are as for convolutions.

#include <cornu/core/ops/axes.h>
#include <cornu/core/tensor.h>

namespace cornu::ops {

/// The largest value in each window. By default the strides are the pool's size.
Tensor max_pool(const Tensor& inputs, const Sizes& pool_size, const Sizes& strides = {},
                const std::string& padding = "valid", const std::string& data_format = "channels_last");
/// The mean of each window, in which padding does not count.
Tensor average_pool(const Tensor& inputs, const Sizes& pool_size, const Sizes& strides = {},
                    const std::string& padding = "valid", const std::string& data_format = "channels_last");

/// Pooling to a given size. Of m windows over n positions, number i spans [floor(i n / m), ceil((i + 1) n / m)).
Tensor adaptive_max_pool(const Tensor& inputs, const Sizes& output_size,
                         const std::string& data_format = "channels_last");
Tensor adaptive_average_pool(const Tensor& inputs, const Sizes& output_size,
                             const std::string& data_format = "channels_last");

}  // namespace cornu::ops
