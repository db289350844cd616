#include <cornu/core/format.h>
#include <cornu/trainer/data/stored_layout.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>
#include <utility>

namespace cornu::data {
namespace {

/// IEEE binary16: a sign, 5 bits of exponent and 10 of fraction.
struct StoredHalf {
  uint16_t bits;

  explicit operator float() const {
    const int exponent = (bits >> 10) & 31;
    const int fraction = bits & 1023;
    float size = fraction == 0 ? std::numeric_limits<float>::infinity() : std::numeric_limits<float>::quiet_NaN();
    if (exponent == 0) {
      size = static_cast<float>(fraction) * 0x1p-24F;
    } else if (exponent < 31) {
      size = std::ldexp(static_cast<float>(1024 + fraction), exponent - 25);
    }
    return (bits >> 15) != 0 ? -size : size;
  }
};

template <class From, class To>
bool convert_stored(const std::byte* from, std::byte* to, size_t count) {
  for (size_t i = 0; i < count; ++i) {
    From stored;
    std::memcpy(&stored, from + (i * sizeof(From)), sizeof(From));
    if constexpr (std::is_same_v<From, uint64_t>) {
      if (!std::in_range<To>(stored)) return false;
    }
    // NOLINTNEXTLINE(bugprone-signed-char-misuse): int8 is a number here.
    reinterpret_cast<To*>(to)[i] = static_cast<To>(stored);
  }
  return true;
}

template <class From, class To>
constexpr StoredType stored_as(char kind) {
  return {kind, sizeof(From), dtype_of<To>, std::is_same_v<From, To> ? nullptr : convert_stored<From, To>};
}

// A stored bool is read as a byte, since a C++ bool may hold only 0 or 1.
constexpr std::array kStoredTypes{
    stored_as<uint8_t, bool>('b'),       stored_as<uint8_t, uint8_t>('u'),  stored_as<uint16_t, int32_t>('u'),
    stored_as<uint32_t, int64_t>('u'),   stored_as<uint64_t, int64_t>('u'), stored_as<int8_t, int32_t>('i'),
    stored_as<int16_t, int32_t>('i'),    stored_as<int32_t, int32_t>('i'),  stored_as<int64_t, int64_t>('i'),
    stored_as<StoredHalf, float>('f'),   stored_as<float, float>('f'),      stored_as<double, double>('f'),
    stored_as<long double, double>('f'),
};

/// Reads elements whose first axis is the fastest, and puts each in its row-major place.
void decode_fortran(FunctionRef<void(std::span<std::byte>)> read, const StoredLayout& layout, std::byte* to,
                    std::string_view file) {
  constexpr size_t kChunk = size_t{1} << 14;
  const Ints& dims = layout.shape.dims();
  const Ints strides = dense_strides(layout.shape);
  const size_t size = size_of(layout.type->dtype);
  const Buffer chunk = Buffer::allocate(kChunk * size);
  Ints index(dims.size());
  int64_t place = 0;
  for (auto left = static_cast<size_t>(layout.shape.numel()); left > 0;) {
    const size_t count = std::min(left, kChunk);
    layout.decode(read, chunk.data(), count, file);
    left -= count;
    for (size_t i = 0; i < count; ++i) {
      std::memcpy(to + (static_cast<size_t>(place) * size), chunk.data() + (i * size), size);
      for (size_t axis = 0; axis < dims.size(); ++axis) {
        place += strides[axis];
        if (++index[axis] < dims[axis]) break;
        place -= strides[axis] * std::exchange(index[axis], 0);
      }
    }
  }
}

}  // namespace

const StoredType* find_stored_type(char kind, size_t size) {
  for (const StoredType& type : kStoredTypes) {
    if (type.kind == kind && type.size == size) return &type;
  }
  return nullptr;
}

uint64_t StoredLayout::bytes(std::string_view file) const {
  // Leaves room to widen the elements. A zero doesn't excuse the other axes, since strides still multiply them.
  constexpr uint64_t kMostElements = uint64_t{1} << 56;
  uint64_t bound = 1;
  for (const int64_t dim : shape) {
    const auto factor = static_cast<uint64_t>(std::max<int64_t>(dim, 1));
    if (factor > kMostElements / bound) fail<FileError>("{}: the declared shape {} is too large", file, shape);
    bound *= factor;
  }
  return static_cast<uint64_t>(shape.numel()) * type->size;
}

void StoredLayout::decode(FunctionRef<void(std::span<std::byte>)> read, std::byte* to, size_t count,
                          std::string_view file) const {
  const auto read_in_host_order = [&](std::byte* into, size_t elements) {
    read({into, elements * type->size});
    for (size_t i = 0; swapped && i < elements; ++i)
      std::reverse(into + (i * type->size), into + ((i + 1) * type->size));
  };
  if (type->convert == nullptr) {
    read_in_host_order(to, count);
    return;
  }
  std::array<std::byte, size_t{1} << 15> chunk;
  while (count > 0) {
    const size_t elements = std::min(count, chunk.size() / type->size);
    read_in_host_order(chunk.data(), elements);
    if (!type->convert(chunk.data(), to, elements)) {
      fail<FileError>("{}: holds a value that is too large for {}", file, type->dtype);
    }
    to += elements * size_of(type->dtype);
    count -= elements;
  }
}

Tensor read_stored(io::InputStream& stream, const StoredLayout& layout) {
  stream.require(layout.bytes(stream.name()));
  Buffer values = Buffer::allocate(layout.spec().bytes());
  const auto read = [&](std::span<std::byte> into) { stream.read(into); };
  if (layout.fortran_order) {
    decode_fortran(read, layout, values.data(), stream.name());
  } else {
    layout.decode(read, values.data(), static_cast<size_t>(layout.shape.numel()), stream.name());
  }
  stream.finish();
  return Tensor::adopt(std::move(values), layout.spec());
}

}  // namespace cornu::data
