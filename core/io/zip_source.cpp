#include <cornu/core/format.h>
#include <cornu/core/io/zip_source.h>

#include <algorithm>
#include <new>
#include <utility>

namespace cornu::io {

ZipSource::ZipSource(std::vector<InputFile> pieces, std::exception_ptr& failure, Sink sink)
    : pieces_(std::move(pieces)), failure_(&failure), sink_(std::move(sink)) {
  zip_error_init(&error_);
  for (const InputFile& piece : pieces_) piece_ends_.push_back(size_ += piece.size());
}

ZipSource::~ZipSource() { zip_error_fini(&error_); }

zip_source_t* ZipSource::make_handle() {
  const auto callback = [](void* self, void* data, zip_uint64_t length, zip_source_cmd_t command) -> zip_int64_t {
    auto& source = *static_cast<ZipSource*>(self);
    try {
      return source.obey(data, length, command);
    } catch (...) {
      *source.failure_ = std::current_exception();
      zip_error_set(&source.error_, ZIP_ER_INTERNAL, 0);
      return -1;
    }
  };
  zip_source_t* handle = zip_source_function_create(callback, this, &error_);
  if (handle == nullptr) throw std::bad_alloc();
  return handle;
}

zip_t* ZipSource::open_archive(int flags, std::string& reason) {
  zip_source_t* handle = make_handle();
  zip_error_t error;
  zip_error_init(&error);
  zip_t* archive = zip_open_from_source(handle, flags, &error);
  if (archive == nullptr) {
    zip_source_free(handle);
    reason = zip_error_strerror(&error);
  }
  zip_error_fini(&error);
  if (archive == nullptr && *failure_) std::rethrow_exception(std::exchange(*failure_, nullptr));
  return archive;
}

zip_int64_t ZipSource::read(std::span<std::byte> into) {
  size_t done = 0;
  auto piece = static_cast<size_t>(std::ranges::upper_bound(piece_ends_, read_position_) - piece_ends_.begin());
  for (; piece < pieces_.size() && done < into.size(); ++piece) {
    const uint64_t left = piece_ends_[piece] - read_position_;
    const size_t count = std::min<uint64_t>(into.size() - done, left);
    pieces_[piece].read_at(pieces_[piece].size() - left, into.subspan(done, count));
    done += count;
    read_position_ += count;
  }
  return static_cast<zip_int64_t>(done);
}

zip_int64_t ZipSource::obey(void* data, zip_uint64_t length, zip_source_cmd_t command) {
  const auto seek = [&](uint64_t& position, uint64_t size) -> zip_int64_t {
    const zip_int64_t target = zip_source_seek_compute_offset(position, size, data, length, &error_);
    if (target < 0) return -1;
    position = static_cast<uint64_t>(target);
    return 0;
  };
  switch (command) {
    case ZIP_SOURCE_SUPPORTS: return sink_ ? ZIP_SOURCE_SUPPORTS_WRITABLE : ZIP_SOURCE_SUPPORTS_SEEKABLE;
    case ZIP_SOURCE_ERROR: return zip_error_to_data(&error_, data, length);
    case ZIP_SOURCE_STAT: {
      auto* status = static_cast<zip_stat_t*>(data);
      zip_stat_init(status);
      status->size = size_;
      status->valid = ZIP_STAT_SIZE;
      return sizeof(zip_stat_t);
    }
    case ZIP_SOURCE_OPEN: read_position_ = 0; return 0;
    case ZIP_SOURCE_READ: return read({static_cast<std::byte*>(data), length});
    case ZIP_SOURCE_SEEK: return seek(read_position_, size_);
    case ZIP_SOURCE_TELL: return static_cast<zip_int64_t>(read_position_);
    case ZIP_SOURCE_WRITE:
      sink_(write_position_, {static_cast<const std::byte*>(data), length});
      write_position_ += length;
      written_size_ = std::max(written_size_, write_position_);
      return static_cast<zip_int64_t>(length);
    case ZIP_SOURCE_SEEK_WRITE: return seek(write_position_, written_size_);
    case ZIP_SOURCE_TELL_WRITE: return static_cast<zip_int64_t>(write_position_);
    default: return 0;  // Closing, committing and rolling back are up to the owner of the pieces and the sink.
  }
}

void require_safe_member_name(std::string_view archive, std::string_view member) {
  std::string path = strformat("/{}/", member);
  std::ranges::replace(path, '\\', '/');
  const bool has_drive = member.size() > 1 && member[1] == ':' && (member.size() == 2 || path[3] == '/');
  if (path[1] == '/' || has_drive || path.find("/../") != std::string::npos) {
    fail<FileError>(R"({}: the member name "{}" is refused: it is empty or absolute, or holds "..")", archive, member);
  }
}

}  // namespace cornu::io
