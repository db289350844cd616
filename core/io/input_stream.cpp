#include <cornu/core/format.h>
#include <cornu/core/io/input_stream.h>

#include <zlib.h>

#include <algorithm>
#include <limits>
#include <vector>

namespace cornu::io {
namespace {

class FileStream final : public InputStream {
 public:
  explicit FileStream(const InputFile& file) : InputStream(file.name(), file.size()), file_(file) {}

 private:
  size_t read_some(std::span<std::byte> into) override {
    into = into.first(std::min<uint64_t>(into.size(), file_.size() - position()));
    file_.read_at(position(), into);
    return into.size();
  }

  InputFile file_;
};

class GzipStream final : public InputStream {
 public:
  explicit GzipStream(const InputFile& file) : InputStream(file.name(), file.size() * kMostDeflateRatio), file_(file) {
    constexpr int kGzipOnly = 16;
    if (inflateInit2(&stream_, kGzipOnly + MAX_WBITS) != Z_OK) fail<FileError>("{}: cannot start zlib", name());
  }
  ~GzipStream() override { inflateEnd(&stream_); }

 private:
  size_t read_some(std::span<std::byte> into) override {
    const auto wanted = static_cast<uInt>(std::min<size_t>(into.size(), std::numeric_limits<uInt>::max()));
    stream_.next_out = reinterpret_cast<Bytef*>(into.data());
    stream_.avail_out = wanted;
    while (stream_.avail_out == wanted) {
      if (stream_.avail_in == 0) refill();
      if (ended_) {  // Gzip files that are joined end to end are one gzip file.
        if (stream_.avail_in == 0) break;
        inflateReset(&stream_);
      }
      const int status = inflate(&stream_, Z_NO_FLUSH);
      if (status == Z_BUF_ERROR) fail<FileError>("{}: cut off: the gzip data ends early", name());
      ended_ = status == Z_STREAM_END;
      if (!ended_ && status != Z_OK) {
        fail<FileError>("{}: damaged gzip data: {}", name(), stream_.msg != nullptr ? stream_.msg : zError(status));
      }
    }
    return wanted - stream_.avail_out;
  }

  void refill() {
    const auto chunk = std::span(input_).first(std::min<uint64_t>(input_.size(), file_.size() - consumed_));
    file_.read_at(consumed_, chunk);
    consumed_ += chunk.size();
    stream_.next_in = reinterpret_cast<Bytef*>(chunk.data());
    stream_.avail_in = static_cast<uInt>(chunk.size());
  }

  InputFile file_;
  z_stream stream_{};
  std::vector<std::byte> input_ = std::vector<std::byte>(size_t{1} << 16);
  uint64_t consumed_ = 0;
  bool ended_ = false;
};

}  // namespace

void InputStream::read(std::span<std::byte> into) {
  while (!into.empty()) {
    const size_t count = read_some(into);
    if (count == 0) {
      fail<FileError>("{}: cut off: it ends after {} bytes, but {} more are needed", name_, position_, into.size());
    }
    position_ += count;
    into = into.subspan(count);
  }
}

void InputStream::require(uint64_t size) const {
  const uint64_t left = size_limit_ - std::min(position_, size_limit_);
  if (size > left)
    fail<FileError>("{}: cut off: it declares {} bytes of data, but holds at most {}", name_, size, left);
}

void InputStream::finish() {
  std::byte extra{};
  if (read_some({&extra, 1}) != 0)
    fail<FileError>("{}: more data follows the {} bytes that it declares", name_, position_);
}

std::unique_ptr<InputStream> open_stream(const InputFile& file) { return std::make_unique<FileStream>(file); }

bool is_gzip(const InputFile& file) { return file.head(2) == "\x1f\x8b"; }

std::unique_ptr<InputStream> open_gzip(const InputFile& file) { return std::make_unique<GzipStream>(file); }

}  // namespace cornu::io
