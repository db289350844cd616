#pragma once
// Whole files, written and read without the code under test.

#include <string>
#include <string_view>
#include <vector>

namespace cornu::testing {

/// Writes the file and returns its path.
std::string put_file(const std::string& path, std::string_view content);
std::string file_content(const std::string& path);
/// The names in a folder, hidden ones too, sorted.
std::vector<std::string> folder_names(const std::string& path);

}  // namespace cornu::testing
