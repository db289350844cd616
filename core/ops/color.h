#pragma once
// The colour spaces of `keras.ops.image`. Images are laid out as for the ops of `image.h`.

#include <cornu/core/tensor.h>

namespace cornu::ops::image {

/// One channel of luma, 0.2989 R + 0.587 G + 0.114 B, which for integers is rounded towards zero. Grey images stay.
Tensor rgb_to_grayscale(const Tensor& images, const std::string& data_format = "channels_last");
/// Hue as a share of the circle, saturation and value, from floats.
Tensor rgb_to_hsv(const Tensor& images, const std::string& data_format = "channels_last");
/// The inverse.
Tensor hsv_to_rgb(const Tensor& images, const std::string& data_format = "channels_last");

}  // namespace cornu::ops::image
