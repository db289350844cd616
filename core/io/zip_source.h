#pragma once
// The bridge between libzip's callbacks and C++.

#include <cornu/core/io/input_file.h>

#include <zip.h>

#include <exception>
#include <functional>
#include <string_view>
#include <vector>

namespace cornu::io {

/// Bytes that libzip reads, and with a `Sink` also an archive that it writes. An exception can't cross libzip, so it is
/// kept in `failure` for whoever called libzip to throw again.
class ZipSource {
 public:
  using Sink = std::function<void(uint64_t position, std::span<const std::byte>)>;

  /// The content is the `pieces` joined.
  ZipSource(std::vector<InputFile> pieces, std::exception_ptr& failure, Sink sink = nullptr);
  ~ZipSource();
  ZipSource(const ZipSource&) = delete;
  ZipSource& operator=(const ZipSource&) = delete;

  /// A new handle, which must not outlive this.
  zip_source_t* make_handle();
  /// Opens this as an archive, which must not outlive it. Null on failure, with the reason in `reason`.
  zip_t* open_archive(int flags, std::string& reason);
  /// Just after the last byte that libzip read.
  uint64_t read_position() const { return read_position_; }

 private:
  zip_int64_t obey(void* data, zip_uint64_t length, zip_source_cmd_t command);
  zip_int64_t read(std::span<std::byte> into);

  std::vector<InputFile> pieces_;
  std::vector<uint64_t> piece_ends_;
  std::exception_ptr* failure_;
  Sink sink_;
  zip_error_t error_{};
  uint64_t size_ = 0;
  uint64_t read_position_ = 0;
  uint64_t written_size_ = 0;
  uint64_t write_position_ = 0;
};

/// Throws unless a member of this name would stay inside the folder that someone extracts `archive` to.
void require_safe_member_name(std::string_view archive, std::string_view member);

}  // namespace cornu::io
