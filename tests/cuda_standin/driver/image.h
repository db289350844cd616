#pragma once
// What the stand-in's NVRTC gives for a cubin or PTX: a host object file behind a header.

#include <string>
#include <string_view>

namespace cornu::standin {

/// Raise it with any change to the image, the prelude or the compiler's options.
constexpr int kImageFormat = 2;

struct Image {
  int architecture;
  bool is_ptx;  ///< PTX is text, and suits later devices too.
  std::string object;
};

std::string encode_image(const Image& image);
/// Refuses a damaged image.
Image decode_image(const char* bytes);

/// A hash of the text, as 32 hexadecimal digits.
std::string digest(std::string_view text);

}  // namespace cornu::standin
