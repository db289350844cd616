// An entry is the file HASH.code: a header, the whole key, and the code.

#include <cornu/core/code_cache.h>
#include <cornu/core/format.h>
#include <cornu/core/settings.h>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <optional>
#include <vector>

namespace cornu {
namespace {

namespace fs = std::filesystem;

/// Names the format's version, the key's length and the checksum of the code.
std::string entry_header(const std::string& key, std::string_view code) {
  const auto checksum = crc32_z(0, reinterpret_cast<const Bytef*>(code.data()), code.size());
  return strformat("cornu code 1 {:016x} {:08x}\n", key.size(), checksum);
}

std::optional<std::string> read_entry(const std::string& path, const std::string& key, size_t limit) {
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
  if (file < 0) return std::nullopt;
  struct stat status{};
  std::string content;
  // This is code that will run, so it must be the user's own.
  if (fstat(file, &status) == 0 && S_ISREG(status.st_mode) && status.st_uid == geteuid() &&
      (status.st_mode & (S_IWGRP | S_IWOTH)) == 0 && static_cast<size_t>(status.st_size) <= limit) {
    content.resize(static_cast<size_t>(status.st_size));
    if (read(file, content.data(), content.size()) != status.st_size) content.clear();
    futimens(file, nullptr);  // Marks it as recently used.
  }
  close(file);

  const size_t code_start = entry_header(key, "").size() + key.size();
  if (content.size() < code_start) return std::nullopt;
  std::string code = content.substr(code_start);
  return content.starts_with(entry_header(key, code) + key) ? std::optional(std::move(code)) : std::nullopt;
}

void write_entry(const std::string& folder, const std::string& path, const std::string& content) {
  std::error_code ignored;
  if (fs::create_directories(folder, ignored)) fs::permissions(folder, fs::perms::owner_all, ignored);
  std::string temporary = folder + "/XXXXXX.code";
  const int file = mkostemps(temporary.data(), 5, O_CLOEXEC);
  if (file < 0) return;
  const bool written = write(file, content.data(), content.size()) == std::ssize(content);
  if (close(file) != 0 || !written || std::rename(temporary.c_str(), path.c_str()) != 0) fs::remove(temporary, ignored);
}

void trim_cache(const std::string& folder, size_t limit) {
  struct Entry {
    fs::path path;
    std::pair<int64_t, int64_t> used;
    size_t bytes;
  };
  std::vector<Entry> entries;
  size_t total = 0;
  std::error_code error;
  for (fs::directory_iterator at(folder, error), end; !error && at != end; at.increment(error)) {
    // Only names that this file gives are ever removed: the folder may be one that the user keeps other things in.
    const size_t stem = at->path().stem().native().size();
    struct stat status{};
    if (at->path().extension() != ".code" || (stem != 16 && stem != 6) || lstat(at->path().c_str(), &status) != 0)
      continue;
    entries.push_back(
        {at->path(), {status.st_mtim.tv_sec, status.st_mtim.tv_nsec}, static_cast<size_t>(status.st_size)});
    total += entries.back().bytes;
  }
  if (total <= limit) return;
  std::ranges::sort(entries, {}, &Entry::used);
  for (const Entry& entry : entries) {
    if (total > limit && fs::remove(entry.path, error)) total -= entry.bytes;
  }
}

}  // namespace

std::string cached_code(const std::string& key, FunctionRef<std::string()> compile, size_t limit) {
  const std::string folder = cache_directory();
  if (folder.empty()) return compile();
  const std::string path = strformat("{}/{:016x}.code", folder, std::hash<std::string>()(key));
  if (std::optional<std::string> code = read_entry(path, key, limit)) return std::move(*code);
  std::string code = compile();
  write_entry(folder, path, entry_header(key, code) + key + code);
  trim_cache(folder, limit);
  return code;
}

}  // namespace cornu
