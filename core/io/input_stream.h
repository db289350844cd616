#pragma once

#include <cornu/core/io/input_file.h>

namespace cornu::io {

/// Bytes that are read in order, as from a compressed file. Every failure is a FileError that starts with `name()`.
class InputStream {
 public:
  /// No more than `size_limit` bytes can come.
  InputStream(std::string name, uint64_t size_limit) : name_(std::move(name)), size_limit_(size_limit) {}
  virtual ~InputStream() = default;
  InputStream(const InputStream&) = delete;
  InputStream& operator=(const InputStream&) = delete;

  const std::string& name() const { return name_; }
  /// How many bytes have been read.
  uint64_t position() const { return position_; }

  /// Fills `into`. An early end is an error.
  void read(std::span<std::byte> into);
  /// Throws unless `size` more bytes can be there. Call it before allocating for a size that the content declares.
  void require(uint64_t size) const;
  /// Throws if bytes are left. A checksum is verified here, so trust nothing until this has returned.
  void finish();

 private:
  /// Reads at least one byte, or none at the end.
  virtual size_t read_some(std::span<std::byte> into) = 0;

  std::string name_;
  uint64_t size_limit_;
  uint64_t position_ = 0;
};

/// Deflate can't expand data by more than this factor.
inline constexpr uint64_t kMostDeflateRatio = 1032;

/// The bytes of a file as they are.
std::unique_ptr<InputStream> open_stream(const InputFile& file);
/// Whether the file starts as gzip does.
bool is_gzip(const InputFile& file);
/// The content of a gzip file.
std::unique_ptr<InputStream> open_gzip(const InputFile& file);

}  // namespace cornu::io
