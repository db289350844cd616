#pragma once
// Zip archives, stored or deflated and of any size. For Cornu's own code.

#include <cornu/core/io/input_stream.h>

#include <string_view>
#include <vector>

namespace cornu::io {

/// Whether the file starts as a zip archive does.
bool is_zip(const InputFile& file);

/// Reads an untrusted archive, on one thread at a time. Nothing is extracted to disk. Opening refuses names that are
/// absolute, hold `..` or occur twice, encryption, methods other than stored and deflate, and members that grow to over
/// 4 GiB and 100 times their stored size. Failures are FileErrors that name the archive and the member.
class ZipReader {
 public:
  explicit ZipReader(const InputFile& file);

  const std::string& name() const;
  /// The members' names in the archive's order, without the folders.
  const std::vector<std::string>& members() const;
  bool contains(std::string_view member) const;
  /// Whether the member is stored as it is, so that `in_place` can give it.
  bool is_stored(std::string_view member) const;

  /// The member's bytes in order. Its CRC is checked by the stream's `finish`. The stream keeps the archive open.
  std::unique_ptr<InputStream> stream(std::string_view member) const;
  /// A stored member as a part of the archive's file, after one pass over it to check its CRC.
  InputFile in_place(std::string_view member) const;
  /// The member in place if it is stored, else unpacked into memory; its CRC is checked. Unpacking to over 256 MiB
  /// and 100 times the stored size is refused.
  InputFile open(std::string_view member) const;
  /// The whole of a small member, under the rules of `open`.
  std::string text(std::string_view member) const;

 private:
  class Archive;
  std::shared_ptr<Archive> archive_;
};

enum class Compression : uint8_t { Stored, Deflated };

/// Collects members and then writes them in order, a piece at a time. The same members give the same bytes.
class ZipWriter {
 public:
  /// Adds a member whose content is the `pieces` joined. They are read when the archive is written.
  void add(std::string member, std::vector<InputFile> pieces, Compression compression = Compression::Stored);
  void add(std::string member, InputFile content, Compression compression = Compression::Stored);
  void add(std::string member, std::string text, Compression compression = Compression::Stored);

  /// Writes the archive atomically.
  void save(const std::string& path) const;
  /// The archive in memory.
  std::vector<std::byte> to_bytes() const;

 private:
  struct Member {
    std::string name;
    std::vector<InputFile> pieces;
    Compression compression;
  };
  class Job;

  std::vector<Member> members_;
};

}  // namespace cornu::io
