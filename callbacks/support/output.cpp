#include <cornu/callbacks/support/output.h>
#include <cornu/core/distribution/group.h>
#include <cornu/core/io/system_error.h>
#include <cornu/core/log.h>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <tuple>

namespace cornu::callbacks {

void say(std::string_view line) {
  write_log(LogLevel::Progress, strformat("{}{}\n", log_is_terminal() ? "\r\x1b[K" : "", line));
}

void make_folders(const std::string& path) {
  if (distribution::is_follower()) return;
  std::error_code error;
  if (!path.empty()) std::filesystem::create_directories(path, error);
  if (error) io::throw_system_error(path, "make the folder", error.value());
}

uint64_t append_to_file(const std::string& path, std::string_view bytes, bool sync) {
  if (distribution::is_follower()) return 0;
  const int file = ::open(path.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666);
  if (file < 0) io::throw_system_error(path, "open");
  // A pipe or a terminal has no position, and can't be synced.
  const off_t start = ::lseek(file, 0, SEEK_END);
  int error = 0;
  for (std::string_view rest = bytes; !rest.empty() && error == 0;) {
    const ssize_t written = ::write(file, rest.data(), rest.size());
    if (written >= 0) {
      rest.remove_prefix(static_cast<size_t>(written));
    } else if (errno != EINTR) {
      error = errno;
    }
  }
  if (error == 0 && sync && ::fsync(file) != 0 && errno != EINVAL) error = errno;
  if (error != 0 && start >= 0) std::ignore = ::ftruncate(file, start);
  if (::close(file) != 0 && error == 0) error = errno;
  if (error != 0) io::throw_system_error(path, "write", error);
  return start < 0 ? 0 : static_cast<uint64_t>(start) + bytes.size();
}

bool cut_file(const std::string& path, uint64_t size) {
  if (distribution::is_follower()) return true;
  struct stat status = {};
  if (::stat(path.c_str(), &status) != 0) {
    if (errno != ENOENT) io::throw_system_error(path, "open");
    return size == 0;
  }
  if (!S_ISREG(status.st_mode)) return size == 0;
  if (static_cast<uint64_t>(status.st_size) < size) return false;
  if (::truncate(path.c_str(), static_cast<off_t>(size)) != 0) io::throw_system_error(path, "write");
  return true;
}

}  // namespace cornu::callbacks
