#include <cornu/core/io/input_file.h>
#include <cornu/core/io/system_error.h>

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

namespace cornu::io {

struct InputFile::Descriptor {
  // Without O_NONBLOCK, opening a pipe would wait for a writer before it could be refused.
  explicit Descriptor(const std::string& path) : value(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
    if (value < 0) throw_system_error(path, "open");
  }
  ~Descriptor() { ::close(value); }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;

  int value;
};

InputFile::InputFile(const std::string& path) : name_(path), descriptor_(std::make_shared<Descriptor>(path)) {
  struct stat status{};
  if (::fstat(descriptor_->value, &status) != 0) throw_system_error(path, "open");
  if (!S_ISREG(status.st_mode)) {
    fail<FileError>("{}: expected a file, but this is a {}", path,
                    S_ISDIR(status.st_mode) ? "folder" : "pipe or a device");
  }
  size_ = static_cast<uint64_t>(status.st_size);
}

InputFile::InputFile(Buffer bytes, std::string name)
    : name_(std::move(name)), memory_(std::move(bytes)), size_(memory_.size()) {}

InputFile InputFile::of_text(std::string content, std::string name) {
  const auto owner = std::make_shared<std::string>(std::move(content));
  return {Buffer(owner->data(), owner->size(), owner), std::move(name)};
}

void InputFile::require_range(uint64_t position, uint64_t size) const {
  if (position > size_ || size > size_ - position) {
    fail<FileError>("{}: cut off: it has {} bytes, but {} are needed from byte {} on", name_, size_, size, position);
  }
}

void InputFile::read_at(uint64_t position, std::span<std::byte> into) const {
  require_range(position, into.size());
  position += offset_;
  if (!descriptor_) {
    std::copy_n(memory_.data() + position, into.size(), into.data());
    return;
  }
  while (!into.empty()) {
    const ssize_t count = ::pread(descriptor_->value, into.data(), into.size(), static_cast<off_t>(position));
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) throw_system_error(name_, "read");
    if (count == 0) fail<FileError>("{}: cut off while it was being read", name_);
    position += static_cast<uint64_t>(count);
    into = into.subspan(static_cast<size_t>(count));
  }
}

void InputFile::will_read(uint64_t position, uint64_t size) const {
  if (!descriptor_ || size == 0) return;
  ::posix_fadvise(descriptor_->value, static_cast<off_t>(offset_ + position), static_cast<off_t>(size),
                  POSIX_FADV_WILLNEED);
}

std::string InputFile::head(uint64_t count) const {
  std::string bytes(std::min(count, size_), '\0');
  read_at(0, std::as_writable_bytes(std::span(bytes)));
  return bytes;
}

Buffer InputFile::map() const {
  if (size_ == 0) return {};
  if (!descriptor_) return {memory_.data() + offset_, size_, std::make_shared<Buffer>(memory_)};
  const uint64_t lead = offset_ % static_cast<uint64_t>(::sysconf(_SC_PAGESIZE));
  const size_t length = lead + size_;
  void* start = ::mmap(nullptr, length, PROT_READ, MAP_PRIVATE, descriptor_->value, static_cast<off_t>(offset_ - lead));
  if (start == MAP_FAILED) throw_system_error(name_, "map");
  std::shared_ptr<void> owner(start, [length](void* address) { ::munmap(address, length); });
  return {static_cast<std::byte*>(start) + lead, size_, std::move(owner)};
}

InputFile InputFile::part(uint64_t position, uint64_t size, std::string name) const {
  require_range(position, size);
  InputFile part = *this;
  part.name_ = std::move(name);
  part.offset_ += position;
  part.size_ = size;
  return part;
}

}  // namespace cornu::io
