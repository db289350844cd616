#include <cornu/core/format.h>
#include <cornu/core/io/atomic_file.h>
#include <cornu/core/io/input_file.h>
#include <cornu/trainer/data/images.h>
#include <cornu/trainer/data/images/files.h>
#include <cornu/trainer/data/images/picture.h>

#include <algorithm>
#include <cmath>

namespace cornu::data {
namespace images {

Picture Picture::allocate(int64_t height, int64_t width, int64_t channels) {
  constexpr int64_t kMostPixels = int64_t{1} << 28;
  if (height * width > kMostPixels) {
    fail<FileError>("a picture of {} by {} pixels is too large; the limit is {} in all", width, height, kMostPixels);
  }
  return {height, width, channels, Buffer::allocate(static_cast<size_t>(height * width * channels))};
}

int64_t channels_of(const std::string& color_mode) {
  if (color_mode == "grayscale") return 1;
  if (color_mode == "rgb") return 3;
  if (color_mode == "rgba") return 4;
  fail(R"(color_mode must be "grayscale", "rgb" or "rgba", got "{}")", color_mode);
}

Picture read_picture(const std::string& path, int64_t channels) {
  const io::InputFile file(path);
  const std::string start = file.head(4);
  const bool is_jpeg = start.starts_with("\xFF\xD8\xFF");
  if (!is_jpeg && start != "\x89PNG") {
    fail<FileError>("{}: {}", path, start.empty() ? "the file is empty" : "not a JPEG or PNG picture");
  }
  const std::string content = file.head(file.size());
  const std::span bytes(reinterpret_cast<const uint8_t*>(content.data()), content.size());
  try {
    return upright(is_jpeg ? decode_jpeg(bytes, channels) : decode_png(bytes, channels));
  } catch (Error& error) {
    error.add_subject(path);
    throw;
  }
}

}  // namespace images

Tensor load_img(const std::string& path, const LoadImageOptions& options) {
  const images::Picture picture = images::read_picture(path, images::channels_of(options.color_mode));
  return Tensor::adopt(picture.bytes, {{picture.height, picture.width, picture.channels}, DType::UInt8});
}

void save_img(const std::string& path, const Tensor& x, const SaveImageOptions& options) {
  if (images::extension_of(path) != ".png") fail("{}: save_img writes PNG, so the name must end in .png", path);
  if (x.rank() != 3 || x.numel() == 0 || x.dim(2) == 2 || x.dim(2) > 4) {
    fail("{}: expected a picture of shape (height, width, channels) with 1, 3 or 4 channels, got {}", path, x.shape());
  }
  const std::vector<double> values = x.to_vector<double>();
  if (!std::ranges::all_of(values, [](double value) { return std::isfinite(value); })) {
    fail("{}: the picture has a value that is not finite", path);
  }
  const auto [least, most] = std::ranges::minmax(values);
  if (!options.scale && (least < 0 || most > 255)) {
    fail("{}: without scale, the values must be from 0 to 255, but they go from {} to {}", path, least, most);
  }
  const double range = most > least ? most - least : 1;
  const auto picture = images::Picture::allocate(x.dim(0), x.dim(1), x.dim(2));
  std::ranges::transform(values, picture.pixel(0, 0), [&](double value) {
    return static_cast<uint8_t>(options.scale ? (value - least) / range * 255 : value);
  });
  io::write_file(path, images::encode_png(picture));
}

}  // namespace cornu::data
