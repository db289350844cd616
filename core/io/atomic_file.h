#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace cornu::io {

/// A file that appears whole or not at all. The bytes go to a temporary file beside the target, which `commit` syncs
/// and renames. Until then, and after any failure, the old file is untouched; the destructor removes the temporary one.
/// A file that is replaced keeps its permissions, and a symbolic link is followed. Failures are FileErrors.
class AtomicFile {
 public:
  explicit AtomicFile(std::string path);
  ~AtomicFile();
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;

  /// Appends.
  void write(std::span<const std::byte> bytes) { write_at(size_, bytes); }
  void write(std::string_view text) { write(std::as_bytes(std::span(text))); }
  /// Writes at any position.
  void write_at(uint64_t position, std::span<const std::byte> bytes);
  /// Puts the file in place, durably.
  void commit();

 private:
  std::string path_;    ///< As given, for messages.
  std::string target_;  ///< With links followed.
  std::string temporary_;
  int descriptor_ = -1;
  uint64_t size_ = 0;
};

/// Writes a whole file through an AtomicFile.
void write_file(const std::string& path, std::string_view content);

/// Whether a name in a folder is that of an AtomicFile's temporary file, which a killed process leaves behind.
bool is_temporary_name(std::string_view name);

/// Throws what an AtomicFile for `path` would throw at its start, and changes nothing. Call it before long work.
void require_writable(const std::string& path);

}  // namespace cornu::io
