#pragma once

#include <cornu/core/io/input_file.h>
#include <cornu/core/variable.h>

#include <map>
#include <optional>

namespace cornu::saving::hdf5 {

/// A dataset, whose size has been checked against the bytes that it takes in the file.
struct StoredArray {
  /// With the nearest type that Cornu has.
  TensorSpec spec;
  /// Where its values start, if they lie in one piece.
  std::optional<uint64_t> offset = std::nullopt;
  uint64_t stored_bytes = 0;
  /// Whether the values are stored in exactly the type of `spec`.
  bool exact_type = false;
};

/// The arrays of an untrusted HDF5 file. No other file is opened, and no plugin is loaded.
class Reader {
 public:
  using Arrays = std::map<std::string, StoredArray, std::less<>>;

  /// Inspects the whole tree. Links other than hard ones, data that is kept elsewhere, unknown filters, types that are
  /// not numbers, sizes that the file can't hold and what passes `limits.h` are FileErrors.
  explicit Reader(io::InputFile file);
  ~Reader();
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;

  /// By path, without a leading slash.
  const Arrays& arrays() const { return arrays_; }
  /// Fills a variable of the array's shape, converting to its type.
  void read(const std::string& path, const Variable& into) const;
  /// Fails if `read` would, and changes nothing.
  void verify(const std::string& path) const;

 private:
  class File;

  io::InputFile input_;
  std::unique_ptr<File> file_;
  Arrays arrays_;
};

}  // namespace cornu::saving::hdf5
