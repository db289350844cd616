#include <cornu/core/ops/ops.h>
#include <cornu/core/ops/spatial.h>

namespace cornu::ops::image {
namespace {

using Pixels = std::optional<int64_t>;

/// What the caller says about one axis.
struct Borders {
  std::string_view names;
  Pixels before;
  Pixels after;
  Pixels target;

  /// The widths of both borders. They add to the size if `sign` is 1, and take from it if that is -1.
  std::pair<int64_t, int64_t> widths(int64_t size, int64_t sign) const {
    if (std::ranges::count(std::array{before, after, target}, Pixels()) != 1) fail("give exactly two of {}", names);
    for (const Pixels value : {before, after, target}) {
      if (value.value_or(0) < 0) fail("{} can't be negative, got {}", names, value.value_or(0));
    }
    const int64_t known = before ? *before : after.value_or(0);
    const int64_t other = target ? sign * (*target - size) : after.value_or(0);
    const bool fits = target ? other >= known : sign > 0 || other <= size - known;
    if (!fits) fail("{} don't fit images that have {} pixels along that axis", names, size);
    const int64_t second = target ? other - known : other;
    return before ? std::pair{known, second} : std::pair{second, known};
  }
};

bool has_channels_first(const SavedFormat& data_format) { return data_format && is_channels_first(*data_format); }

int64_t height_axis_of(const Tensor& images, const SavedFormat& data_format) {
  if (images.rank() != 3 && images.rank() != 4)
    fail("expected an image of 3 axes, or a batch of those, got shape {}", images.shape());
  return images.rank() - (has_channels_first(data_format) ? 2 : 3);
}

Tensor lower_pad_images(const Tensor& images, Pixels top, Pixels left, Pixels bottom, Pixels right, Pixels height,
                        Pixels width, const SavedFormat& data_format) {
  const int64_t axis = height_axis_of(images, data_format);
  PadWidth widths(images.rank());
  widths[axis] =
      Borders{"top_padding, bottom_padding and target_height", top, bottom, height}.widths(images.dim(axis), 1);
  widths[axis + 1] =
      Borders{"left_padding, right_padding and target_width", left, right, width}.widths(images.dim(axis + 1), 1);
  return pad(images, widths);
}

Tensor lower_crop_images(const Tensor& images, Pixels top, Pixels left, Pixels bottom, Pixels right, Pixels height,
                         Pixels width, const SavedFormat& data_format) {
  const auto crop = [](const Tensor& x, int64_t axis, const Borders& borders) {
    const auto [before, after] = borders.widths(x.dim(axis), -1);
    return prim::slice(x, axis, before, x.dim(axis) - before - after);
  };
  const int64_t axis = height_axis_of(images, data_format);
  const Tensor rows = crop(images, axis, {"top_cropping, bottom_cropping and target_height", top, bottom, height});
  return crop(rows, axis + 1, {"left_cropping, right_cropping and target_width", left, right, width});
}

/// A target is the result's size whatever the images' own, so an unknown one is taken as the least.
void fill_pad_images(std::span<Shape> operands, const Config& values) {
  if (operands.empty() || operands[0].rank() < 3) return;
  int64_t axis = has_channels_first(read_config<SavedFormat>(values["data_format"])) ? -2 : -3;
  for (const char* target : {"target_height", "target_width"}) {
    if (operands[0][axis] == kUnknown && read_config<Pixels>(values[target])) operands[0] = operands[0].with(axis, 0);
    ++axis;
  }
}

const Op kPadImages{{"image", "PadImages", "pad_images"},
                    {"images", "top_padding", "left_padding", "bottom_padding", "right_padding", "target_height",
                     "target_width", "data_format"},
                    lower_pad_images,
                    {.fill = fill_pad_images}};
const Op kCropImages{{"image", "CropImages", "crop_images"},
                     {"images", "top_cropping", "left_cropping", "bottom_cropping", "right_cropping", "target_height",
                      "target_width", "data_format"},
                     lower_crop_images};

}  // namespace

Tensor pad_images(const Tensor& images, Pixels top_padding, Pixels left_padding, Pixels bottom_padding,
                  Pixels right_padding, Pixels target_height, Pixels target_width, const std::string& data_format) {
  return kPadImages(images, top_padding, left_padding, bottom_padding, right_padding, target_height, target_width,
                    data_format);
}

Tensor crop_images(const Tensor& images, Pixels top_cropping, Pixels left_cropping, Pixels bottom_cropping,
                   Pixels right_cropping, Pixels target_height, Pixels target_width, const std::string& data_format) {
  return kCropImages(images, top_cropping, left_cropping, bottom_cropping, right_cropping, target_height, target_width,
                     data_format);
}

}  // namespace cornu::ops::image
