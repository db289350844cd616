#include <cornu/core/format.h>
#include <cornu/trainer/data/stored_layout.h>

#include <array>
#include <bit>

namespace cornu::data {
namespace {

const StoredType* idx_type(char code) {
  switch (code) {
    case 0x08: return find_stored_type('u', 1);
    case 0x09: return find_stored_type('i', 1);
    case 0x0B: return find_stored_type('i', 2);
    case 0x0C: return find_stored_type('i', 4);
    case 0x0D: return find_stored_type('f', 4);
    case 0x0E: return find_stored_type('f', 8);
    default: return nullptr;
  }
}

}  // namespace

bool starts_as_idx(std::string_view head) {
  return head.size() >= 4 && head[0] == 0 && head[1] == 0 && idx_type(head[2]) != nullptr;
}

StoredLayout read_idx_header(io::InputStream& stream) {
  std::array<char, 4> magic{};
  stream.read(std::as_writable_bytes(std::span(magic)));
  if (!starts_as_idx({magic.data(), magic.size()})) {
    fail<FileError>("{}: not an IDX file: it does not start with two zero bytes and a known type", stream.name());
  }
  Ints dims(static_cast<uint8_t>(magic[3]));
  for (int64_t& dim : dims) {
    std::array<std::byte, 4> bytes{};
    stream.read(bytes);
    for (const std::byte byte : bytes) dim = (dim << 8) | std::to_integer<int64_t>(byte);
  }
  const StoredType* type = idx_type(magic[2]);
  return {.type = type, .swapped = type->size > 1 && std::endian::native != std::endian::big, .shape = std::move(dims)};
}

}  // namespace cornu::data
