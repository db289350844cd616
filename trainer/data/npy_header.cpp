#include <cornu/core/format.h>
#include <cornu/trainer/data/stored_layout.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>

namespace cornu::data {
namespace {

constexpr std::string_view kNpyMagic = "\x93NUMPY";
constexpr size_t kLongestNpyHeader = 10000;  // NumPy's own limit.
constexpr char kHostOrder = std::endian::native == std::endian::little ? '<' : '>';

/// Parses the Python literal `{'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }`.
class NpyHeaderParser {
 public:
  NpyHeaderParser(std::string_view text, std::string_view file) : rest_(text), file_(file) {}

  StoredLayout parse() {
    std::optional<bool> fortran_order;
    std::optional<Shape> shape;
    expect("{");
    while (!take("}")) {
      const std::string_view key = quoted();
      expect(":");
      if (key == "descr") {
        parse_type();
      } else if (key == "fortran_order") {
        fortran_order = take("True");
        if (!*fortran_order) expect("False");
      } else if (key == "shape") {
        shape = parse_shape();
      } else {
        damaged("descr, fortran_order or shape");
      }
      take(",");
    }
    if (layout_.type == nullptr || !fortran_order || !shape) damaged("all of descr, fortran_order and shape");
    layout_.fortran_order = *fortran_order && shape->rank() > 1;
    layout_.shape = std::move(*shape);
    return layout_;
  }

 private:
  [[noreturn]] void damaged(std::string_view expected) const {
    fail<FileError>("{}: the .npy header is damaged: expected {}", file_, expected);
  }

  bool take(std::string_view token) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!take(token)) damaged(strformat("\"{}\"", token));
  }

  std::string_view quoted() {
    const bool single = take("'");
    const size_t end = single || take("\"") ? rest_.find(single ? '\'' : '"') : std::string_view::npos;
    if (end == std::string_view::npos) damaged("a quoted name");
    const std::string_view text = rest_.substr(0, end);
    rest_.remove_prefix(end + 1);
    return text;
  }

  void parse_type() {
    if (take("[")) fail<FileError>("{}: holds records, not numbers; save each field as an array of its own", file_);
    const std::string_view descr = quoted();
    const size_t at = descr.find_first_not_of("<>|=");
    if (at > 1) damaged("a type such as '<f4'");
    size_t size = 0;
    const char* end = descr.data() + descr.size();
    if (std::from_chars(descr.data() + at + 1, end, size).ptr == end) layout_.type = find_stored_type(descr[at], size);
    if (layout_.type == nullptr) {
      fail<FileError>("{}: holds {} (type '{}'), but only booleans, integers and real numbers can be read", file_,
                      describe(descr[at]), descr);
    }
    layout_.swapped = size > 1 && (descr[0] == '<' || descr[0] == '>') && descr[0] != kHostOrder;
  }

  static std::string_view describe(char kind) {
    switch (kind) {
      case 'O': return "pickled Python objects";
      case 'S':
      case 'U': return "strings";
      case 'c': return "complex numbers";
      case 'm':
      case 'M': return "dates or times";
      default: return "elements of an unknown kind";
    }
  }

  Shape parse_shape() {
    Ints dims;
    expect("(");
    while (!take(")")) {
      int64_t dim = 0;
      const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), dim);
      if (error != std::errc() || dim < 0) damaged("a size from 0 to 2^63 in the shape");
      rest_.remove_prefix(static_cast<size_t>(end - rest_.data()));
      dims.push_back(dim);
      take("L");  // Python 2 marked its long integers.
      if (!take(",") && !rest_.starts_with(')')) damaged("a comma in the shape");
    }
    return dims;
  }

  std::string_view rest_;
  std::string_view file_;
  StoredLayout layout_;
};

std::string read_characters(io::InputStream& stream, size_t count) {
  std::string text(count, '\0');
  stream.read(std::as_writable_bytes(std::span(text)));
  return text;
}

}  // namespace

bool starts_as_npy(std::string_view head) { return head.starts_with(kNpyMagic); }

StoredLayout read_npy_header(io::InputStream& stream) {
  if (!starts_as_npy(read_characters(stream, kNpyMagic.size()))) fail<FileError>("{}: not a .npy file", stream.name());
  const int major = static_cast<uint8_t>(read_characters(stream, 2)[0]);
  if (major < 1 || major > 3) fail<FileError>("{}: .npy version {} is not known; 1 to 3 are", stream.name(), major);
  size_t length = 0;
  int shift = 0;
  for (const char byte : read_characters(stream, major == 1 ? 2 : 4)) {
    length |= size_t{static_cast<uint8_t>(byte)} << shift;
    shift += 8;
  }
  if (length > kLongestNpyHeader) {
    fail<FileError>("{}: the .npy header declares {} bytes, over the limit of {}", stream.name(), length,
                    kLongestNpyHeader);
  }
  return NpyHeaderParser(read_characters(stream, length), stream.name()).parse();
}

std::string make_npy_header(const TensorSpec& spec) {
  constexpr size_t kAlignment = 64;
  char kind = 'i';
  if (spec.dtype == DType::BFloat16) fail("NumPy has no type for {}", spec.dtype);
  if (spec.dtype == DType::Bool) kind = 'b';
  if (spec.dtype == DType::UInt8) kind = 'u';
  if (is_floating(spec.dtype)) kind = 'f';
  const size_t size = size_of(spec.dtype);
  std::string dict = strformat("{{'descr': '{}{}{}', 'fortran_order': False, 'shape': {}, }}",
                               size == 1 ? '|' : kHostOrder, kind, size, spec.shape);
  const size_t unpadded = kNpyMagic.size() + 4 + dict.size() + 1;
  dict.append((kAlignment - (unpadded % kAlignment)) % kAlignment, ' ').push_back('\n');
  if (dict.size() > kLongestNpyHeader) fail("an array of rank {} does not fit a .npy header", spec.shape.rank());
  const std::array<char, 4> version_and_length{1, 0, static_cast<char>(dict.size() & 255),
                                               static_cast<char>(dict.size() >> 8)};
  return std::string(kNpyMagic).append(version_and_length.data(), version_and_length.size()).append(dict);
}

}  // namespace cornu::data
