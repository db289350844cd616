#pragma once
// How a file stores an array, and the one decoder of all formats. For Cornu's own code.

#include <cornu/core/io/input_stream.h>
#include <cornu/core/tensor.h>

#include <optional>
#include <string_view>

namespace cornu::data {

/// A type of stored element.
struct StoredType {
  char kind;    ///< As in NumPy: 'b' for bool, 'i', 'u' or 'f'.
  size_t size;  ///< In bytes.
  DType dtype;  ///< What it is read as.
  /// Converts `count` elements in the host's byte order. False if one does not fit. Null if a copy does it.
  bool (*convert)(const std::byte* from, std::byte* to, size_t count);
};

/// The type of that kind and size, or null if there is none.
const StoredType* find_stored_type(char kind, size_t size);

/// What a file's header declares.
struct StoredLayout {
  const StoredType* type = nullptr;
  bool swapped = false;  ///< Whether the byte order is not the host's.
  bool fortran_order = false;
  Shape shape;

  TensorSpec spec() const { return {shape, type->dtype}; }
  /// The size of the stored data. One that overflows is an error, which names `file`.
  uint64_t bytes(std::string_view file) const;
  /// Whether the stored bytes are those of the tensor.
  bool is_native() const { return type->convert == nullptr && !swapped && !fortran_order; }
  /// Writes `count` elements to `to`. `read` fills its argument with the next stored bytes.
  void decode(FunctionRef<void(std::span<std::byte>)> read, std::byte* to, size_t count, std::string_view file) const;
};

/// Reads the data that follows a header, and checks that the stream ends there.
Tensor read_stored(io::InputStream& stream, const StoredLayout& layout);

/// Whether a file that starts with these bytes is `.npy`.
bool starts_as_npy(std::string_view head);
StoredLayout read_npy_header(io::InputStream& stream);
/// The bytes that come before the data in an `.npy` file.
std::string make_npy_header(const TensorSpec& spec);

/// Whether a file that starts with these four bytes is IDX.
bool starts_as_idx(std::string_view head);
StoredLayout read_idx_header(io::InputStream& stream);

}  // namespace cornu::data
