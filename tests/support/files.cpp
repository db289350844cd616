#include "tests/support/files.h"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <stdexcept>

namespace cornu::testing {

std::string put_file(const std::string& path, std::string_view content) {
  if (!(std::ofstream(path, std::ios::binary) << content << std::flush))
    throw std::runtime_error("cannot write " + path);
  return path;
}

std::string file_content(const std::string& path) {
  std::ifstream stream(path, std::ios::binary);
  if (!stream) throw std::runtime_error("cannot read " + path);
  return {std::istreambuf_iterator<char>(stream), {}};
}

std::vector<std::string> folder_names(const std::string& path) {
  std::vector<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(path)) names.push_back(entry.path().filename());
  std::ranges::sort(names);
  return names;
}

}  // namespace cornu::testing
