#pragma once
// Ops that gather neighbouring positions along another axis, or spread them out again.

#include <cornu/core/tensor.h>

namespace cornu::ops {

/// A batch of images with each square of `block_size` pixels a side as the channels of one pixel.
Tensor space_to_depth(const Tensor& x, int64_t block_size, const std::string& data_format = "channels_last");
/// The inverse, also called pixel shuffle.
Tensor depth_to_space(const Tensor& x, int64_t block_size, const std::string& data_format = "channels_last");
/// The whole windows along the last axis, which gives way to (windows, sequence_length).
Tensor extract_sequences(const Tensor& x, int64_t sequence_length, int64_t sequence_stride);

}  // namespace cornu::ops
