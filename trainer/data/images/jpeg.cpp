#include <cornu/trainer/data/images/guard.h>
#include <cornu/trainer/data/images/picture.h>

#include <jpeglib.h>
// Second, since its numbers depend on the settings that the first defines.
#include <jerror.h>

#include <algorithm>

namespace cornu::data::images {
namespace {

constexpr int kExifMarker = JPEG_APP0 + 1;

[[noreturn]] void on_jpeg_error(j_common_ptr jpeg) {
  std::array<char, JMSG_LENGTH_MAX> cause{};
  jpeg->err->format_message(jpeg, cause.data());
  static_cast<Guard*>(jpeg->client_data)->leave(cause.data());
}

/// libjpeg only warns of damage, and makes up the pixels that it lost. The warnings listed here cost no pixel.
void on_jpeg_message(j_common_ptr jpeg, int level) {
  constexpr std::array<int, 4> kHarmless{JWRN_ADOBE_XFORM, JWRN_EXTRANEOUS_DATA, JWRN_JFIF_MAJOR, JWRN_NOT_SEQUENTIAL};
  if (level < 0 && std::ranges::count(kHarmless, jpeg->err->msg_code) == 0) on_jpeg_error(jpeg);
}

/// From cyan, magenta, yellow and black. Adobe's programs store what each ink leaves of white.
Picture from_inks(const Picture& inks, bool stored_as_light, int64_t channels) {
  const Picture picture = Picture::allocate(inks.height, inks.width, channels);
  for (int64_t i = 0; i < inks.height * inks.width; ++i) {
    const auto light = [&, ink = inks.pixel(0, i)](int k) { return stored_as_light ? ink[k] : 255 - ink[k]; };
    std::array<int, 4> rgba{0, 0, 0, 255};
    for (int k = 0; k < 3; ++k) rgba[k] = ((light(k) * light(3)) + 127) / 255;
    if (channels == 1) rgba[0] = ((299 * rgba[0]) + (587 * rgba[1]) + (114 * rgba[2]) + 500) / 1000;
    std::copy_n(rgba.begin(), channels, picture.pixel(0, i));
  }
  return picture;
}

std::string exif_of(const jpeg_decompress_struct& jpeg) {
  constexpr std::string_view kStart("Exif\0\0", 6);
  for (const jpeg_marker_struct* marker = jpeg.marker_list; marker != nullptr; marker = marker->next) {
    const std::string_view content(reinterpret_cast<const char*>(marker->data), marker->data_length);
    if (content.starts_with(kStart)) return std::string(content.substr(kStart.size()));
  }
  return {};
}

}  // namespace

Decoded decode_jpeg(std::span<const uint8_t> file, int64_t channels) {
  Guard guard("JPEG");
  jpeg_error_mgr errors{};
  jpeg_decompress_struct jpeg{.err = jpeg_std_error(&errors), .client_data = &guard};
  errors.error_exit = on_jpeg_error;
  errors.emit_message = on_jpeg_message;
  const std::unique_ptr<jpeg_decompress_struct, void (*)(j_decompress_ptr)> owner(&jpeg, jpeg_destroy_decompress);
  guard.run([&] {
    jpeg_create_decompress(&jpeg);
    jpeg_mem_src(&jpeg, file.data(), file.size());
    jpeg_save_markers(&jpeg, kExifMarker, 0xFFFF);
    jpeg_read_header(&jpeg, TRUE);
  });

  const bool inked = jpeg.out_color_space == JCS_CMYK;
  if (!inked) jpeg.out_color_space = channels == 1 ? JCS_GRAYSCALE : channels == 3 ? JCS_RGB : JCS_EXT_RGBA;
  Decoded decoded{Picture::allocate(jpeg.image_height, jpeg.image_width, inked ? 4 : channels), exif_of(jpeg)};
  guard.run([&] {
    jpeg_start_decompress(&jpeg);
    while (jpeg.output_scanline < jpeg.output_height) {
      JSAMPROW row = decoded.picture.pixel(jpeg.output_scanline, 0);
      jpeg_read_scanlines(&jpeg, &row, 1);
    }
  });
  if (inked) decoded.picture = from_inks(decoded.picture, jpeg.saw_Adobe_marker != FALSE, channels);
  return decoded;
}

}  // namespace cornu::data::images
