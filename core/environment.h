#pragma once
// Reading settings from environment variables.

#include <cornu/core/error.h>

#include <cstdlib>
#include <string_view>

namespace cornu {

/// Empty if it is not set.
inline std::string_view environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

/// What `parse` makes of the variable. An error about its value names it.
template <class F>
auto from_environment(const char* name, F&& parse) {
  try {
    return parse(environment(name));
  } catch (Error& error) {
    if (!environment(name).empty()) error.add_subject(name);
    throw;
  }
}

inline constexpr int kMostThreads = 1024;

/// A number from 1 to `kMostThreads`.
int parse_thread_count(std::string_view text);

}  // namespace cornu
