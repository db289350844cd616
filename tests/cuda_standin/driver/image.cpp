#include "tests/cuda_standin/driver/image.h"

#include "tests/cuda_standin/driver/call.h"

#include <charconv>
#include <cstring>

namespace cornu::standin {
namespace {

// The header is one line: this, the kind, the architecture, the object's size and its digest, at fixed places.
const std::string_view kImageMagic = "stand-in image ";
constexpr size_t kHeaderFields = 1 + 4 + 10 + 32 + 1;

std::string header_of(const Image& image) {
  return fmt::format("{}{}{:04}{:010}{}\n", kImageMagic, image.is_ptx ? 'p' : 'c', image.architecture,
                     image.object.size(), digest(fmt::format("{}{}", kImageFormat, image.object)));
}

size_t number_in(std::string_view digits) {
  size_t number = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), number);
  return number;
}

}  // namespace

std::string encode_image(const Image& image) {
  std::string bytes = header_of(image);
  if (!image.is_ptx) return bytes + image.object;
  for (const unsigned char byte : image.object) {
    bytes += static_cast<char>('a' + (byte >> 4));
    bytes += static_cast<char>('a' + (byte & 15));
  }
  return bytes;
}

Image decode_image(const char* bytes) {
  const size_t header_size = kImageMagic.size() + kHeaderFields;
  const std::string_view header(bytes, strnlen(bytes, header_size));
  if (header.size() < header_size || !header.starts_with(kImageMagic)) refuse(CUDA_ERROR_INVALID_IMAGE);
  const std::string_view fields = header.substr(kImageMagic.size());
  Image image{static_cast<int>(number_in(fields.substr(1, 4))), fields[0] == 'p', {}};
  const size_t size = number_in(fields.substr(5, 10));
  const char* body = bytes + header_size;
  if (image.is_ptx) {
    if (strnlen(body, (2 * size) + 1) != 2 * size) refuse(CUDA_ERROR_INVALID_PTX);
    for (size_t i = 0; i < 2 * size; i += 2)
      image.object += static_cast<char>(((body[i] - 'a') * 16) + body[i + 1] - 'a');
  } else {
    image.object.assign(body, size);
  }
  if (header != header_of(image)) refuse(CUDA_ERROR_INVALID_IMAGE);
  return image;
}

std::string digest(std::string_view text) {
  uint64_t fnv = 0xcbf29ce484222325;
  for (const unsigned char byte : text) fnv = (fnv ^ byte) * 0x100000001b3;
  return fmt::format("{:016x}{:016x}", fnv, std::hash<std::string_view>()(text));
}

}  // namespace cornu::standin
