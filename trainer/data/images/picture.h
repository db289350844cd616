#pragma once
// Pictures in memory, and the formats that they are read from.

#include <cornu/core/buffer.h>

#include <cstdint>
#include <span>
#include <string>

namespace cornu::data::images {

/// Rows of pixels, with a byte for each channel.
struct Picture {
  int64_t height = 0;
  int64_t width = 0;
  int64_t channels = 0;
  Buffer bytes;

  /// Its values are not set. A size beyond any camera's is a FileError, since a tiny file can declare one.
  static Picture allocate(int64_t height, int64_t width, int64_t channels);
  uint8_t* pixel(int64_t row, int64_t column) const {
    return bytes.as<uint8_t>() + (((row * width) + column) * channels);
  }
};

/// A picture as it is stored, and its EXIF data from the TIFF header on, if it has any.
struct Decoded {
  Picture picture;
  std::string exif;
};

/// Each gives 1, 3 or 4 channels, whatever the file has. A FileError gives the cause, but no name.
Decoded decode_jpeg(std::span<const uint8_t> file, int64_t channels);
Decoded decode_png(std::span<const uint8_t> file, int64_t channels);
std::string encode_png(const Picture& picture);

/// The picture turned and mirrored as its EXIF data says.
Picture upright(const Decoded& decoded);

/// The number of channels of Keras's `color_mode`.
int64_t channels_of(const std::string& color_mode);
/// The upright picture in a file of either format.
Picture read_picture(const std::string& path, int64_t channels);

}  // namespace cornu::data::images
