#pragma once
// `keras.ops.image`: borders. For the height, and again for the width, give two of the two borders and the target size.
// Each op takes a batch or one image.

#include <cornu/core/tensor.h>

#include <optional>

namespace cornu::ops::image {

/// The images inside a border of zeros.
Tensor pad_images(const Tensor& images, std::optional<int64_t> top_padding = std::nullopt,
                  std::optional<int64_t> left_padding = std::nullopt,
                  std::optional<int64_t> bottom_padding = std::nullopt,
                  std::optional<int64_t> right_padding = std::nullopt,
                  std::optional<int64_t> target_height = std::nullopt,
                  std::optional<int64_t> target_width = std::nullopt, const std::string& data_format = "channels_last");
/// The images without their borders.
Tensor crop_images(const Tensor& images, std::optional<int64_t> top_cropping = std::nullopt,
                   std::optional<int64_t> left_cropping = std::nullopt,
                   std::optional<int64_t> bottom_cropping = std::nullopt,
                   std::optional<int64_t> right_cropping = std::nullopt,
                   std::optional<int64_t> target_height = std::nullopt,
                   std::optional<int64_t> target_width = std::nullopt,
                   const std::string& data_format = "channels_last");

}  // namespace cornu::ops::image
