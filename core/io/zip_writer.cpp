#include <cornu/core/fork.h>
#include <cornu/core/format.h>
#include <cornu/core/io/atomic_file.h>
#include <cornu/core/io/zip.h>
#include <cornu/core/io/zip_source.h>

#include <algorithm>
#include <deque>
#include <utility>

namespace cornu::io {

/// One writing of an archive.
class ZipWriter::Job {
 public:
  Job(std::string name, ZipSource::Sink sink) : name_(std::move(name)), output_({}, failure_, std::move(sink)) {
    std::string reason;
    archive_.reset(output_.open_archive(ZIP_CREATE | ZIP_TRUNCATE, reason));
    if (!archive_) fail<FileError>("{}: cannot start a zip archive: {}", name_, reason);
  }

  void write(const std::vector<Member>& members) {
    // libzip writes nothing at all for an archive without members.
    if (members.empty()) fail<FileError>("{}: cannot write an archive with nothing in it", name_);
    for (const Member& member : members) add(member);
    zip_t* archive = archive_.release();
    if (zip_close(archive) == 0) return;
    archive_.reset(archive);
    throw_error();
  }

 private:
  void add(const Member& member) {
    require_safe_member_name(name_, member.name);
    if (zip_name_locate(archive_.get(), member.name.c_str(), 0) >= 0) {
      fail<FileError>("{}: the member \"{}\" occurs twice", name_, member.name);
    }
    zip_source_t* content = contents_.emplace_back(member.pieces, failure_).make_handle();
    const zip_int64_t added = zip_file_add(archive_.get(), member.name.c_str(), content, ZIP_FL_ENC_UTF_8);
    if (added < 0) {
      zip_source_free(content);
      throw_error();
    }
    constexpr zip_uint16_t kFirstDayOf1980 = (1 << 5) | 1;
    constexpr zip_uint32_t kUsualLevel = 6;
    const auto index = static_cast<zip_uint64_t>(added);
    const bool stored = member.compression == Compression::Stored;
    if (zip_set_file_compression(archive_.get(), index, stored ? ZIP_CM_STORE : ZIP_CM_DEFLATE,
                                 stored ? 0 : kUsualLevel) != 0 ||
        zip_file_set_dostime(archive_.get(), index, 0, kFirstDayOf1980, 0) != 0) {
      throw_error();
    }
  }

  [[noreturn]] void throw_error() const {
    if (failure_) std::rethrow_exception(failure_);
    fail<FileError>("{}: cannot write the zip archive: {}", name_, zip_strerror(archive_.get()));
  }

  Busy busy_;  // libzip converts dates, under a lock of the C library.
  std::string name_;
  std::exception_ptr failure_;
  ZipSource output_;
  std::deque<ZipSource> contents_;
  std::unique_ptr<zip_t, decltype(&zip_discard)> archive_{nullptr, zip_discard};
};

void ZipWriter::add(std::string member, std::vector<InputFile> pieces, Compression compression) {
  members_.push_back({std::move(member), std::move(pieces), compression});
}

void ZipWriter::add(std::string member, InputFile content, Compression compression) {
  add(std::move(member), std::vector{std::move(content)}, compression);
}

void ZipWriter::add(std::string member, std::string text, Compression compression) {
  InputFile content = InputFile::of_text(std::move(text), member);
  add(std::move(member), std::move(content), compression);
}

void ZipWriter::save(const std::string& path) const {
  AtomicFile file(path);
  Job(path, [&](uint64_t position, std::span<const std::byte> bytes) {
    file.write_at(position, bytes);
  }).write(members_);
  file.commit();
}

std::vector<std::byte> ZipWriter::to_bytes() const {
  // Room for what is stored and its headers, since growing would hold the archive twice for a moment.
  constexpr size_t kHeaderRoom = 256;
  size_t expected = kHeaderRoom;
  for (const Member& member : members_) {
    expected += kHeaderRoom + (2 * member.name.size());
    if (member.compression != Compression::Stored) continue;
    for (const InputFile& piece : member.pieces) expected += piece.size();
  }
  std::vector<std::byte> archive;
  archive.reserve(expected);
  Job("archive in memory", [&](uint64_t position, std::span<const std::byte> bytes) {
    archive.resize(std::max<size_t>(archive.size(), position + bytes.size()));
    std::ranges::copy(bytes, archive.data() + position);
  }).write(members_);
  return archive;
}

}  // namespace cornu::io
