#include <cornu/core/format.h>
#include <cornu/trainer/history.h>

#include <algorithm>

namespace cornu {

std::vector<std::string> History::names() const {
  std::vector<std::string> all;
  for (const Logs& entry : logs) {
    for (const std::string& name : entry.names()) {
      if (std::ranges::find(all, name) == all.end()) all.push_back(name);
    }
  }
  return all;
}

bool History::contains(std::string_view name) const {
  return std::ranges::any_of(logs, [&](const Logs& entry) { return entry.contains(name); });
}

std::vector<double> History::operator[](std::string_view name) const {
  if (!contains(name)) fail("the history has no \"{}\"; it has: {}", name, join(names()));
  std::vector<double> values;
  for (const Logs& entry : logs) {
    if (entry.contains(name)) values.push_back(entry[name]);
  }
  return values;
}

}  // namespace cornu
