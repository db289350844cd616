#include <cornu/core/fork.h>
#include <cornu/core/format.h>
#include <cornu/core/io/zip.h>
#include <cornu/core/io/zip_source.h>

#include <algorithm>
#include <unordered_map>
#include <utility>

namespace cornu::io {
namespace {

// A member is a bomb if it is larger than one of these and also more than kBombRatio times its stored size.
constexpr uint64_t kBombWhenStreamed = uint64_t{4} << 30;
constexpr uint64_t kBombWhenHeld = uint64_t{256} << 20;
constexpr uint64_t kBombRatio = 100;

}  // namespace

class ZipReader::Archive {
 public:
  class Stream;

  explicit Archive(const InputFile& input) : file(input), source({input}, failure) {
    if (file.size() == 0) fail<FileError>("{}: not a zip archive: the file is empty", file.name());
    const Busy busy;  // libzip converts dates, under a lock of the C library.
    std::string reason;
    handle_.reset(source.open_archive(ZIP_RDONLY, reason));
    if (!handle_) {
      if (!is_zip(file)) fail<FileError>("{}: not a zip archive", file.name());
      fail<FileError>("{}: the zip archive is cut off or damaged ({})", file.name(), reason);
    }

    uint64_t unclaimed = file.size();
    const auto count = static_cast<uint64_t>(zip_get_num_entries(handle_.get(), 0));
    for (uint64_t index = 0; index < count; ++index) {
      zip_stat_t entry;
      if (zip_stat_index(handle_.get(), index, 0, &entry) != 0) throw_error(file.name(), zip_strerror(handle_.get()));
      check(entry, unclaimed);
      unclaimed -= entry.comp_size;
      if (!entries_.emplace(entry.name, entry).second) fail<FileError>("{}: occurs twice", label(entry.name));
      if (!std::string_view(entry.name).ends_with('/')) members.emplace_back(entry.name);
    }
  }

  std::string label(std::string_view member) const { return strformat("{}, member \"{}\"", file.name(), member); }
  bool contains(std::string_view member) const { return entries_.contains(member); }

  const zip_stat_t& entry(std::string_view member) const {
    const auto found = entries_.find(member);
    if (found == entries_.end()) fail<FileError>("{}: the archive has no member \"{}\"", file.name(), member);
    return found->second;
  }

  void refuse_bomb(const zip_stat_t& entry, uint64_t limit) const {
    if (entry.size > limit && entry.size / kBombRatio > entry.comp_size) {
      fail<FileError>("{}: refused, since its {} bytes would unpack to {}: over {} MiB and over {} times as many",
                      label(entry.name), entry.comp_size, entry.size, limit >> 20, kBombRatio);
    }
  }

  std::exception_ptr failure;
  InputFile file;
  ZipSource source;
  std::vector<std::string> members;

 private:
  /// `unclaimed` is what the members before this one leave of the file. Members that overlap would exceed it.
  void check(const zip_stat_t& entry, uint64_t unclaimed) const {
    require_safe_member_name(file.name(), entry.name);
    if (entry.encryption_method != ZIP_EM_NONE) fail<FileError>("{}: is encrypted", label(entry.name));
    const bool stored = entry.comp_method == ZIP_CM_STORE;
    if (!stored && entry.comp_method != ZIP_CM_DEFLATE) {
      fail<FileError>("{}: is compressed by method {}, but only stored and deflated members can be read",
                      label(entry.name), entry.comp_method);
    }
    refuse_bomb(entry, kBombWhenStreamed);
    const bool possible = stored ? entry.size == entry.comp_size : entry.size / kMostDeflateRatio <= entry.comp_size;
    if (entry.comp_size > unclaimed || !possible) {
      fail<FileError>("{}: damaged: it declares {} bytes stored in {}, which the archive can't hold", label(entry.name),
                      entry.size, entry.comp_size);
    }
  }

  [[noreturn]] void throw_error(const std::string& subject, const char* reason) {
    if (failure) std::rethrow_exception(std::exchange(failure, nullptr));
    fail<FileError>("{}: damaged: {}", subject, reason);
  }

  std::unique_ptr<zip_t, decltype(&zip_discard)> handle_{nullptr, zip_discard};
  std::unordered_map<std::string_view, zip_stat_t> entries_;  ///< The names belong to `handle_`.
};

class ZipReader::Archive::Stream final : public InputStream {
 public:
  Stream(const std::shared_ptr<Archive>& archive, const zip_stat_t& entry)
      : InputStream(archive->label(entry.name), entry.size),
        archive_(archive),
        handle_(zip_fopen_index(archive->handle_.get(), entry.index, 0), zip_fclose) {
    if (!handle_) archive->throw_error(name(), zip_strerror(archive->handle_.get()));
  }

 private:
  size_t read_some(std::span<std::byte> into) override {
    const zip_int64_t count = zip_fread(handle_.get(), into.data(), into.size());
    if (count < 0) archive_->throw_error(name(), zip_file_strerror(handle_.get()));
    return static_cast<size_t>(count);
  }

  std::shared_ptr<Archive> archive_;
  std::unique_ptr<zip_file_t, decltype(&zip_fclose)> handle_;
};

bool is_zip(const InputFile& file) {
  const std::string magic = file.head(4);
  return magic == "PK\3\4" || magic == "PK\5\6";
}

ZipReader::ZipReader(const InputFile& file) : archive_(std::make_shared<Archive>(file)) {}

const std::string& ZipReader::name() const { return archive_->file.name(); }

const std::vector<std::string>& ZipReader::members() const { return archive_->members; }

bool ZipReader::contains(std::string_view member) const { return archive_->contains(member); }

bool ZipReader::is_stored(std::string_view member) const { return archive_->entry(member).comp_method == ZIP_CM_STORE; }

std::unique_ptr<InputStream> ZipReader::stream(std::string_view member) const {
  return std::make_unique<Archive::Stream>(archive_, archive_->entry(member));
}

InputFile ZipReader::in_place(std::string_view member) const {
  const uint64_t size = archive_->entry(member).size;
  const auto input = stream(member);
  if (!is_stored(member)) fail<FileError>("{}: is compressed, so it can't be read in place", input->name());
  std::vector<std::byte> chunk(std::min<uint64_t>(size, uint64_t{1} << 18));
  while (input->position() < size) {
    input->read(std::span(chunk).first(std::min<uint64_t>(chunk.size(), size - input->position())));
  }
  // libzip doesn't tell where a member lies, but it has just read this one to its last byte.
  const uint64_t end = archive_->source.read_position();
  input->finish();
  return archive_->file.part(end - size, size, input->name());
}

InputFile ZipReader::open(std::string_view member) const {
  if (is_stored(member)) return in_place(member);
  const zip_stat_t& entry = archive_->entry(member);
  archive_->refuse_bomb(entry, kBombWhenHeld);
  const auto input = stream(member);
  Buffer bytes = Buffer::allocate(entry.size);
  input->read({bytes.data(), bytes.size()});
  input->finish();
  return {std::move(bytes), input->name()};
}

std::string ZipReader::text(std::string_view member) const {
  const InputFile content = open(member);
  return content.head(content.size());
}

}  // namespace cornu::io
