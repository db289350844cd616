#include <cornu/core/distribution/group.h>
#include <cornu/core/io/atomic_file.h>
#include <cornu/core/io/system_error.h>
#include <cornu/core/log.h>
#include <cornu/trainer/checkpoint/folder.h>

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <filesystem>

namespace cornu::checkpoint {
namespace {

constexpr std::string_view kNamePrefix = "step-";
constexpr std::string_view kSetAside = ".old";

std::string name_of_step(int64_t step) { return strformat("{}{}.ckpt", kNamePrefix, step); }

/// The step whose file has exactly this name.
std::optional<int64_t> step_of_name(std::string_view name) {
  if (!name.starts_with(kNamePrefix)) return std::nullopt;
  int64_t step = -1;
  std::from_chars(name.data() + kNamePrefix.size(), name.data() + name.size(), step);
  return step >= 0 && name == name_of_step(step) ? std::optional(step) : std::nullopt;
}

/// A folder that does not exist has none.
std::vector<std::string> names_in(const std::string& folder) {
  std::vector<std::string> names;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error)) {
    names.push_back(entry->path().filename());
  }
  if (error && error.value() != ENOENT) io::throw_system_error(folder, "list the folder", error.value());
  return names;
}

void remove_file(const std::string& path) {
  if (::unlink(path.c_str()) != 0 && errno != ENOENT) io::throw_system_error(path, "remove");
}

bool is_at(int descriptor, const std::string& path) {
  struct stat held{};
  struct stat named{};
  return ::fstat(descriptor, &held) == 0 && ::stat(path.c_str(), &named) == 0 && held.st_dev == named.st_dev &&
         held.st_ino == named.st_ino;
}

}  // namespace

Folder::~Folder() { unlock(); }

std::string Folder::file(int64_t step) const { return path_ + '/' + name_of_step(step); }

Ints Folder::steps() const {
  Ints found;
  for (const std::string& name : names_in(path_)) {
    if (const std::optional<int64_t> step = step_of_name(name)) found.push_back(*step);
  }
  std::ranges::sort(found);
  return found;
}

Loaded Folder::load(int64_t step) const { return {step, file(step), read_record(io::InputFile(file(step)))}; }

std::optional<Loaded> Folder::load_latest() const {
  const Ints listed = steps();
  for (size_t i = listed.size(); i-- > 0;) {
    try {
      return load(listed[i]);
    } catch (const DamageError& error) {
      if (i == 0) fail<FileError>("{}. No whole checkpoint is left: empty {} to start afresh.", error.what(), path_);
      write_log(LogLevel::Warning, strformat("{}. Going back to step {}.", error.what(), listed[i - 1]));
    } catch (const FileError&) {
      // A run that is writing here may have pruned the file since the listing.
      if (steps() == listed) throw;
      return load_latest();
    }
  }
  return std::nullopt;
}

// The system drops the lock when its process dies. Its holder removes the file on leaving, so one that is locked may
// be a file that is gone, and then the next is tried.
void Folder::lock() {
  const std::string path = lock_file();
  while (lock_ < 0) {
    const int descriptor = ::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (descriptor < 0) io::throw_system_error(path_, "write");
    const int code = ::flock(descriptor, LOCK_EX | LOCK_NB) == 0 ? 0 : errno;
    if (code == 0 && is_at(descriptor, path)) {
      lock_ = descriptor;
      return;
    }
    ::close(descriptor);
    if (code == EWOULDBLOCK) {
      fail<FileError>("{}: another run is using this folder. Each run and each callback needs its own.", path_);
    }
    if (code != 0) io::throw_system_error(path_, "lock the folder", code);
  }
}

void Folder::unlock() {
  if (lock_ < 0) return;
  if (const std::string path = lock_file(); is_at(lock_, path)) ::unlink(path.c_str());
  ::close(std::exchange(lock_, -1));
}

void Folder::claim() {
  if (distribution::is_follower()) return;
  // Someone may have emptied or removed the folder since the last call.
  if (lock_ >= 0 && is_at(lock_, lock_file())) return;
  unlock();
  std::error_code error;
  std::filesystem::create_directories(path_, error);
  if (error) io::throw_system_error(path_, "make the folder", error.value());
  lock();
  for (const std::string& name : names_in(path_)) {
    if (io::is_temporary_name(name)) remove_file(path_ + '/' + name);
  }
}

void Folder::save(int64_t step, const Record& record) {
  if (distribution::is_follower()) return;
  claim();
  write_record(file(step), record);
  Ints kept = steps();
  // They are damaged, or from a future that this run has left. Either way they must not count as the newest.
  for (; !kept.empty() && kept.back() > step; kept.pop_back()) {
    const std::string later = file(kept.back());
    const std::string aside = later + std::string(kSetAside);
    if (::rename(later.c_str(), aside.c_str()) != 0) io::throw_system_error(later, "rename");
    write_log(LogLevel::Warning, strformat("{} is beyond step {}, and was set aside as {}", later, step, aside));
  }
  for (int64_t i = 0; keep_ && i < std::ssize(kept) - *keep_; ++i) remove_file(file(kept[static_cast<size_t>(i)]));
}

void Folder::remove() {
  if (distribution::is_follower()) return;
  claim();
  for (const std::string& name : names_in(path_)) {
    if (name.ends_with(kSetAside) && step_of_name(std::string_view(name).substr(0, name.size() - kSetAside.size()))) {
      remove_file(path_ + '/' + name);
    }
  }
  // The newest goes last, so that a run that is killed here does not go back to an older one.
  for (const int64_t step : steps()) remove_file(file(step));
  unlock();
  ::rmdir(path_.c_str());
}

}  // namespace cornu::checkpoint
