#pragma once
// How much of the machine this process may use.

#include <optional>
#include <string>

namespace cornu {

/// The whole cores that the process's control groups, of version 1 or 2, give it time for: at least 1, or nothing if
/// they set no limit. `root` is where `proc` and `sys` are.
std::optional<int> cpu_quota(const std::string& root = "/");

/// The cores that this thread may run on, or the quota if that is less.
int usable_cores();

}  // namespace cornu
