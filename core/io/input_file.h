#pragma once

#include <cornu/core/buffer.h>

#include <cstdint>
#include <memory>
#include <span>
#include <string>

namespace cornu::io {

/// Bytes to read at any position: a file, a block of memory, or a part of either. Copies share the open file, and any
/// number of threads may read at once. Every failure is a FileError that starts with `name()`.
class InputFile {
 public:
  /// Opens a regular file.
  explicit InputFile(const std::string& path);
  /// Reads from memory. Messages call it `name`.
  InputFile(Buffer bytes, std::string name);
  /// Reads from a string, which it keeps.
  static InputFile of_text(std::string content, std::string name);

  const std::string& name() const { return name_; }
  uint64_t size() const { return size_; }
  /// Where this part starts in the whole file.
  uint64_t offset() const { return offset_; }

  /// Fills `into` from `position` on. Reading past the end is an error.
  void read_at(uint64_t position, std::span<std::byte> into) const;
  /// Asks the system to start fetching these bytes, so that many scattered reads overlap. It is only a hint.
  void will_read(uint64_t position, uint64_t size) const;
  /// The first `count` bytes, or all of them if there are fewer.
  std::string head(uint64_t count) const;
  /// All the bytes, read-only and without a copy. Pages are read when first touched, and count as resident from then
  /// on. The file may be replaced or removed meanwhile, but not rewritten in place.
  Buffer map() const;
  /// `size` bytes from `position` on, as a file of their own.
  InputFile part(uint64_t position, uint64_t size, std::string name) const;

 private:
  struct Descriptor;

  void require_range(uint64_t position, uint64_t size) const;

  std::string name_;
  std::shared_ptr<const Descriptor> descriptor_;  ///< Null for memory.
  Buffer memory_;
  uint64_t offset_ = 0;
  uint64_t size_ = 0;
};

}  // namespace cornu::io
