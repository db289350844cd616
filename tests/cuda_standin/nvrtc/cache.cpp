#include "tests/cuda_standin/nvrtc/cache.h"

#include "tests/cuda_standin/driver/image.h"

#include <dlfcn.h>
#include <fmt/core.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <sstream>

namespace cornu::standin {
namespace {

/// Found when the library is loaded, since its path may be relative to a working folder that changes later.
const std::string& cache_folder = *[] {
  Dl_info info{};
  dladdr(reinterpret_cast<void*>(&cache_path), &info);
  return new std::string(std::filesystem::absolute(info.dli_fname).replace_filename("cache"));
}();

}  // namespace

std::string cache_path(const std::string& key, const std::string& extension) {
  std::error_code reported_by_the_write;
  std::filesystem::create_directory(cache_folder, reported_by_the_write);
  return fmt::format("{}/{}.{}", cache_folder, digest(key), extension);
}

std::string scratch_path(const std::string& path) { return fmt::format("{}.{}", path, gettid()); }

std::optional<std::string> read_file(const std::string& path) {
  const std::ifstream file(path, std::ios::binary);
  if (!file) return std::nullopt;
  std::ostringstream content;
  content << file.rdbuf();
  return std::move(content).str();
}

bool write_file(const std::string& path, const std::string& content) {
  std::ofstream file(path, std::ios::binary);
  return static_cast<bool>(file << content << std::flush);
}

}  // namespace cornu::standin
