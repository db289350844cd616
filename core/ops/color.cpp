#include <cornu/core/ops/ops.h>
#include <cornu/core/ops/spatial.h>

namespace cornu::ops::image {
namespace {

int64_t color_axis(const Shape& images, const SavedFormat& data_format) {
  if (images.rank() != 3 && images.rank() != 4)
    fail("expected an image of 3 axes, or a batch of those, got shape {}", images);
  return data_format && is_channels_first(*data_format) ? -3 : -1;
}

/// The three channels, each with its axis.
std::array<Tensor, 3> color_planes(const Tensor& images, int64_t axis) {
  if (images.dim(axis) != 3) fail("expected 3 channels, got shape {}", images.shape());
  if (!is_floating(images.dtype())) fail("expected floats, got {}", images.spec());
  const Tensors planes = split(images, 3, axis);
  return {planes[0], planes[1], planes[2]};
}

void fill_colors(std::span<Shape> operands, const Config& values) {
  Shape three{3};
  unify(operands[0], color_axis(operands[0], read_config<SavedFormat>(values["data_format"])), three, 0);
}

Tensor lower_rgb_to_grayscale(const Tensor& images, const SavedFormat& data_format) {
  const int64_t axis = color_axis(images.shape(), data_format);
  if (images.dim(axis) == 1) return images;
  const auto [red, green, blue] = color_planes(to_float(images), axis);
  return cast(0.2989 * red + 0.587 * green + 0.114 * blue, images.dtype());
}

Tensor lower_rgb_to_hsv(const Tensor& images, const SavedFormat& data_format) {
  const int64_t axis = color_axis(images.shape(), data_format);
  // Values within rounding of 0 are black, whose hue is 0.
  const Tensor dark = abs(images) < (images.dtype() == DType::Float64 ? 0x1p-52 : 0x1p-23);
  const auto [red, green, blue] = color_planes(where(dark, 0, images), axis);
  const Tensor value = maximum(red, maximum(green, blue));
  const Tensor chroma = value - minimum(red, minimum(green, blue));
  // Each primary is two sixths of the circle from the next.
  const Tensor sixths = select({equal(value, red), equal(value, green)}, {green - blue, blue - red + 2 * chroma},
                               red - green + 4 * chroma);
  const Tensor hue = divide_no_nan(sixths, 6 * chroma);
  return concatenate({where(hue < 0, hue + 1, hue), divide_no_nan(chroma, relu(value)), value}, axis);
}

Tensor lower_hsv_to_rgb(const Tensor& images, const SavedFormat& data_format) {
  const int64_t axis = color_axis(images.shape(), data_format);
  const auto [hue, saturation, value] = color_planes(images, axis);
  Tensors primaries;
  for (const double own_hue : {0.0, 1.0 / 3, 2.0 / 3}) {
    // A primary is full within a sixth of the circle from its own hue, and has faded at two sixths.
    const Tensor away = hue - own_hue;
    primaries.push_back(value * (1 - saturation * clip(6 * abs(away - round(away)) - 1, 0, 1)));
  }
  return concatenate(primaries, axis);
}

const Op kRgbToGrayscale{{"image", "RGBToGrayscale", "rgb_to_grayscale"},
                         {"images", "data_format"},
                         lower_rgb_to_grayscale,
                         {.fill = fill_colors}};
const Op kRgbToHsv{
    {"image", "RGBToHSV", "rgb_to_hsv"}, {"images", "data_format"}, lower_rgb_to_hsv, {.fill = fill_colors}};
const Op kHsvToRgb{
    {"image", "HSVToRGB", "hsv_to_rgb"}, {"images", "data_format"}, lower_hsv_to_rgb, {.fill = fill_colors}};

}  // namespace

Tensor rgb_to_grayscale(const Tensor& images, const std::string& data_format) {
  return kRgbToGrayscale(images, data_format);
}
Tensor rgb_to_hsv(const Tensor& images, const std::string& data_format) { return kRgbToHsv(images, data_format); }
Tensor hsv_to_rgb(const Tensor& images, const std::string& data_format) { return kHsvToRgb(images, data_format); }

}  // namespace cornu::ops::image
