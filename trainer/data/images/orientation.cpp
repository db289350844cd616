#include <cornu/trainer/data/images/picture.h>

#include <libexif/exif-data.h>

#include <algorithm>
#include <new>

namespace cornu::data::images {
namespace {

/// EXIF's number for the way up. It is 1, upright, where the data doesn't say, as it is for a viewer.
int orientation_in(const std::string& exif) {
  if (exif.empty()) return 1;
  const std::unique_ptr<ExifData, void (*)(ExifData*)> data(exif_data_new(), exif_data_unref);
  if (!data) throw std::bad_alloc();
  const std::string marked = std::string("Exif\0\0", 6) + exif;
  exif_data_load_data(data.get(), reinterpret_cast<const uint8_t*>(marked.data()),
                      static_cast<unsigned>(marked.size()));
  const ExifEntry* entry = exif_content_get_entry(data->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
  if (entry == nullptr || entry->format != EXIF_FORMAT_SHORT || entry->size < sizeof(ExifShort)) return 1;
  return exif_get_short(entry->data, exif_data_get_byte_order(data.get()));
}

}  // namespace

Picture upright(const Decoded& decoded) {
  const Picture& stored = decoded.picture;
  const int way = orientation_in(decoded.exif);
  if (way < 2 || way > 8) return stored;
  // The stored rows and columns are reversed, and then exchanged.
  const bool reverse_rows = way == 3 || way == 4 || way == 6 || way == 7;
  const bool reverse_columns = way == 2 || way == 3 || way == 7 || way == 8;
  const bool exchange = way >= 5;
  const Picture turned = exchange ? Picture::allocate(stored.width, stored.height, stored.channels)
                                  : Picture::allocate(stored.height, stored.width, stored.channels);
  for (int64_t row = 0; row < stored.height; ++row) {
    const int64_t y = reverse_rows ? stored.height - 1 - row : row;
    for (int64_t column = 0; column < stored.width; ++column) {
      const int64_t x = reverse_columns ? stored.width - 1 - column : column;
      std::copy_n(stored.pixel(row, column), stored.channels, exchange ? turned.pixel(x, y) : turned.pixel(y, x));
    }
  }
  return turned;
}

}  // namespace cornu::data::images
