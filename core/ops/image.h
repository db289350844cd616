#pragma once
// `keras.ops.image`. Each op takes a batch, (batch, height, width, channels), or one image without the batch axis.
// With "channels_first" the channels come before the height. Integer images keep their type, rounded to the nearest.

#include <cornu/core/ops/axes.h>
#include <cornu/core/tensor.h>

namespace cornu::ops::image {

/// The images at `size`, {height, width}, with pixel centres at half-integers. `interpolation` is "nearest",
/// "bilinear", "bicubic", "lanczos3" or "lanczos5"; `antialias` widens its filter when shrinking. To keep the aspect
/// ratio, the images can first be cropped, or padded with `fill_value`, on both sides. `fill_mode` must be "constant".
Tensor resize(const Tensor& images, const Sizes& size, const std::string& interpolation = "bilinear",
              bool antialias = false, bool crop_to_aspect_ratio = false, bool pad_to_aspect_ratio = false,
              const std::string& fill_mode = "constant", double fill_value = 0,
              const std::string& data_format = "channels_last");

/// Output pixel (x, y) is read at ((a0 x + a1 y + a2) / k, (b0 x + b1 y + b2) / k), where k = c0 x + c1 y + 1.
/// `transform` is {a0, a1, a2, b0, b1, b2, c0, c1}, or has such a row for each image. `interpolation` is "nearest" or
/// "bilinear". Past the edges, "abcd" goes on as `fill_mode` says: "constant" (`fill_value`), "nearest" (ddd),
/// "wrap" (abc), "reflect" (dcb) or "mirror" (cba).
Tensor affine_transform(const Tensor& images, const Tensor& transform, const std::string& interpolation = "bilinear",
                        const std::string& fill_mode = "constant", double fill_value = 0,
                        const std::string& data_format = "channels_last");

/// Each window's pixels, row by row, as the channels of one pixel. By default the strides are the size. A size of three
/// numbers is for volumes.
Tensor extract_patches(const Tensor& images, const Sizes& size, const Sizes& strides = {},
                       const Sizes& dilation_rate = 1, const std::string& padding = "valid",
                       const std::string& data_format = "channels_last");

}  // namespace cornu::ops::image
