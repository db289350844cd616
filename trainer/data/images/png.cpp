#include <cornu/trainer/data/images/guard.h>
#include <cornu/trainer/data/images/picture.h>

#include <png.h>

#include <algorithm>

namespace cornu::data::images {
namespace {

/// libpng's state for one file.
struct PngReading {
  png_structp png = nullptr;
  png_infop info = nullptr;

  PngReading() = default;
  ~PngReading() { png_destroy_read_struct(&png, &info, nullptr); }
  PngReading(const PngReading&) = delete;
  PngReading& operator=(const PngReading&) = delete;
};

[[noreturn]] void on_png_error(png_structp png, const char* cause) {
  static_cast<Guard*>(png_get_error_ptr(png))->leave(cause);
}

/// Its warnings are about chunks that hold no pixels, such as colour profiles.
void on_png_warning(png_structp, const char*) {}

void take_png_bytes(png_structp png, png_bytep into, size_t count) {
  auto& rest = *static_cast<std::span<const uint8_t>*>(png_get_io_ptr(png));
  if (count > rest.size()) png_error(png, "the file is cut off");
  std::copy_n(rest.data(), count, into);
  rest = rest.subspan(count);
}

/// Asks for a byte a channel. Alpha that is not wanted is dropped, not blended.
void convert_png_to(png_structp png, png_const_infop info, int64_t channels) {
  const bool coloured = (png_get_color_type(png, info) & PNG_COLOR_MASK_COLOR) != 0;
  png_set_expand(png);
  png_set_strip_16(png);
  if (channels == 1 && coloured) png_set_rgb_to_gray_fixed(png, PNG_ERROR_ACTION_NONE, 29900, 58700);
  if (channels > 1 && !coloured) png_set_gray_to_rgb(png);
  if (channels == 4) {
    png_set_add_alpha(png, 0xFFFF, PNG_FILLER_AFTER);
  } else {
    png_set_strip_alpha(png);
  }
}

}  // namespace

Decoded decode_png(std::span<const uint8_t> file, int64_t channels) {
  Guard guard("PNG");
  PngReading reading;
  png_structp& png = reading.png;
  png_infop& info = reading.info;
  guard.run([&] {
    png = png_create_read_struct(PNG_LIBPNG_VER_STRING, &guard, on_png_error, on_png_warning);
    info = png_create_info_struct(png);
    if (info == nullptr) guard.leave("libpng could not start");
    png_set_read_fn(png, &file, take_png_bytes);
    png_read_info(png, info);
  });

  Decoded decoded{Picture::allocate(png_get_image_height(png, info), png_get_image_width(png, info), channels)};
  const Picture& picture = decoded.picture;
  guard.run([&] {
    convert_png_to(png, info, channels);
    const int passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);
    if (png_get_rowbytes(png, info) != static_cast<size_t>(picture.width * channels)) {
      guard.leave("its rows can't be converted");
    }
    for (int pass = 0; pass < passes; ++pass) {
      for (int64_t row = 0; row < picture.height; ++row) png_read_row(png, picture.pixel(row, 0), nullptr);
    }
    png_read_end(png, info);
  });
  png_uint_32 size = 0;
  png_bytep exif = nullptr;
  if (png_get_eXIf_1(png, info, &size, &exif) != 0) decoded.exif.assign(exif, exif + size);
  return decoded;
}

std::string encode_png(const Picture& picture) {
  png_image image{.version = PNG_IMAGE_VERSION,
                  .width = static_cast<png_uint_32>(picture.width),
                  .height = static_cast<png_uint_32>(picture.height),
                  .format = PNG_FORMAT_GRAY};
  if (picture.channels > 1) image.format = picture.channels == 3 ? PNG_FORMAT_RGB : PNG_FORMAT_RGBA;
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
  std::string file(size, '\0');
  if (png_image_write_to_memory(&image, file.data(), &size, 0, picture.pixel(0, 0), 0, nullptr) == 0) {
    fail<FileError>("the PNG picture can't be written: {}", static_cast<const char*>(image.message));
  }
  file.resize(size);
  return file;
}

}  // namespace cornu::data::images
