#pragma once
// The folder `cache` beside the stand-in's libraries, which several processes may use at once.

#include <optional>
#include <string>

namespace cornu::standin {

/// The file for a key of any length.
std::string cache_path(const std::string& key, const std::string& extension);
/// A name beside `path` that no other thread or process uses.
std::string scratch_path(const std::string& path);
std::optional<std::string> read_file(const std::string& path);
bool write_file(const std::string& path, const std::string& content);

}  // namespace cornu::standin
