#include <cornu/core/cores.h>

#include <sched.h>

#include <algorithm>
#include <climits>
#include <filesystem>
#include <fstream>
#include <thread>

namespace cornu {
namespace {

std::ifstream open_numbers(const std::filesystem::path& path) {
  std::ifstream file(path);
  file.imbue(std::locale::classic());
  return file;
}

/// No limit is written "max" in version 2, and -1 in version 1.
std::optional<int> quota_of_group(const std::filesystem::path& folder) {
  int64_t time = 0;
  int64_t period = 0;
  if (std::ifstream both = open_numbers(folder / "cpu.max"); both) {
    both >> time >> period;
  } else {
    open_numbers(folder / "cpu.cfs_quota_us") >> time;
    open_numbers(folder / "cpu.cfs_period_us") >> period;
  }
  if (time <= 0 || period <= 0) return std::nullopt;
  // Rounded down, since all threads of a step wait for one that is throttled.
  return static_cast<int>(std::clamp<int64_t>(time / period, 1, INT_MAX));
}

}  // namespace

std::optional<int> cpu_quota(const std::string& root) {
  const std::filesystem::path top(root);
  std::optional<int> least;
  std::ifstream groups(top / "proc/self/cgroup");
  std::string number;
  std::string controllers;
  std::string group;
  while (std::getline(groups, number, ':') && std::getline(groups, controllers, ':') && std::getline(groups, group)) {
    if (!controllers.empty() && ("," + controllers + ",").find(",cpu,") == std::string::npos) continue;
    const std::filesystem::path mount = top / "sys/fs/cgroup" / controllers;
    // The limits of the groups above hold too. A container may see its own group as the mount itself.
    for (auto below = std::filesystem::path(group).relative_path();; below = below.parent_path()) {
      if (const std::optional<int> quota = quota_of_group(mount / below))
        least = std::min(least.value_or(*quota), *quota);
      if (below.empty()) break;
    }
  }
  return least;
}

int usable_cores() {
  cpu_set_t allowed;
  const int cores = sched_getaffinity(0, sizeof(allowed), &allowed) == 0
                        ? CPU_COUNT(&allowed)
                        : std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
  return std::min(cores, cpu_quota().value_or(cores));
}

}  // namespace cornu
