#pragma once
// Ops that gather neighbouring positions along another axis, or spread them out again.

#include <cornu/core/ops/axes.h>
#include <cornu/core/tensor.h>

namespace cornu::ops {

/// A batch of images with each square of `block_size` pixels a side as the channels of one pixel.
Tensor space_to_depth(const Tensor& x, int64_t block_size, const std::string& data_format = "channels_last");
/// The inverse, also called pixel shuffle.
Tensor depth_to_space(const Tensor& x, int64_t block_size, const std::string& data_format = "channels_last");
/// The whole windows along the last axis, which gives way to (windows, sequence_length).
Tensor extract_sequences(const Tensor& x, int64_t sequence_length, int64_t sequence_stride);
/// The windows of images (batch, channels, height, width), which are first padded with zeros on every side, as
/// (batch, channels times the pixels of a window, windows).
Tensor unfold(const Tensor& x, const Sizes& kernel_size, const Sizes& dilation = 1, const Sizes& padding = 0,
              const Sizes& stride = 1);

}  // namespace cornu::ops
