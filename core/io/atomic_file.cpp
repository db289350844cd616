#include <cornu/core/io/atomic_file.h>
#include <cornu/core/io/system_error.h>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <climits>

namespace cornu::io {
namespace {

/// With its last slash.
std::string folder_of(const std::string& path) {
  const size_t slash = path.rfind('/');
  return slash == std::string::npos ? "./" : path.substr(0, slash + 1);
}

/// Unlike `realpath`, this also follows a link whose target does not exist yet.
std::string follow_links(const std::string& path) {
  constexpr int kMostLinks = 40;
  std::string target = path;
  std::array<char, PATH_MAX> text{};
  for (int links = 0; links < kMostLinks; ++links) {
    const ssize_t length = ::readlink(target.c_str(), text.data(), text.size());
    if (length <= 0) return target;
    target = text[0] == '/' ? "" : folder_of(target);
    target.append(text.data(), static_cast<size_t>(length));
  }
  throw_system_error(path, "write", ELOOP);
}

}  // namespace

AtomicFile::AtomicFile(std::string path) : path_(std::move(path)), target_(follow_links(path_)) {
  if (path_.empty()) fail<FileError>("cannot write a file whose name is empty");
  struct stat old{};
  const bool replaces = ::stat(path_.c_str(), &old) == 0;
  if (!replaces && errno != ENOENT) throw_system_error(path_, "write");
  if (replaces && !S_ISREG(old.st_mode)) {
    fail<FileError>("{}: cannot write: this is a {}", path_, S_ISDIR(old.st_mode) ? "folder" : "pipe or a device");
  }
  // A rename would get round the protection of a read-only file.
  if (replaces && ::faccessat(AT_FDCWD, path_.c_str(), W_OK, AT_EACCESS) != 0) throw_system_error(path_, "write");

  static std::atomic<uint64_t> counter = 0;
  const mode_t permissions = replaces ? old.st_mode & 0777 : 0666;
  while (descriptor_ < 0) {
    temporary_ = strformat("{}.cornu-{}-{}.tmp", folder_of(target_), ::getpid(), counter++);
    descriptor_ = ::open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, permissions);
    if (descriptor_ < 0 && errno != EEXIST) throw_system_error(path_, "write");
  }
  // Restores the bits that the umask took. Some file systems have no permissions, which is no reason to fail.
  if (replaces) ::fchmod(descriptor_, permissions);
}

AtomicFile::~AtomicFile() {
  ::close(descriptor_);
  if (!temporary_.empty()) ::unlink(temporary_.c_str());
}

void AtomicFile::write_at(uint64_t position, std::span<const std::byte> bytes) {
  if (temporary_.empty()) fail<StateError>("{}: cannot write after commit", path_);
  while (!bytes.empty()) {
    const ssize_t count = ::pwrite(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(position));
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) throw_system_error(path_, "write");
    position += static_cast<uint64_t>(count);
    bytes = bytes.subspan(static_cast<size_t>(count));
  }
  size_ = std::max(size_, position);
}

void AtomicFile::commit() {
  if (temporary_.empty()) fail<StateError>("{}: committed twice", path_);
  if (::fsync(descriptor_) != 0) throw_system_error(path_, "write");
  if (::rename(temporary_.c_str(), target_.c_str()) != 0) throw_system_error(path_, "replace");
  temporary_.clear();

  // The rename is durable once the folder is synced. Not every folder can be opened, nor every file system do that.
  const int folder = ::open(folder_of(target_).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (folder < 0) return;
  const int code = ::fsync(folder) == 0 ? 0 : errno;
  ::close(folder);
  if (code != 0 && code != EINVAL) throw_system_error(path_, "sync the folder of the new file", code);
}

void write_file(const std::string& path, std::string_view content) {
  AtomicFile file(path);
  file.write(content);
  file.commit();
}

bool is_temporary_name(std::string_view name) { return name.starts_with(".cornu-") && name.ends_with(".tmp"); }

void require_writable(const std::string& path) { const AtomicFile trial(path); }

}  // namespace cornu::io
