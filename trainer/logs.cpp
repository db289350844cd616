#include <cornu/core/format.h>
#include <cornu/trainer/logs.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ostream>

namespace cornu {

bool Logs::contains(std::string_view name) const { return std::ranges::find(names_, name) != names_.end(); }

size_t Logs::position(std::string_view name) const {
  const auto found = std::ranges::find(names_, name);
  if (found == names_.end()) fail("the logs have no \"{}\"; they have: {}", name, join(names_));
  return static_cast<size_t>(found - names_.begin());
}

void Logs::check_position(size_t index) const {
  if (index >= size()) fail("the logs have no position {}; they have {} entries: {}", index, size(), join(names_));
}

std::span<const double> Logs::values(size_t index) const {
  check_position(index);
  return values_[index];
}

std::span<double> Logs::values(size_t index) {
  check_position(index);
  return values_[index];
}

double Logs::number(size_t index) const {
  const std::span<const double> all = values(index);
  if (all.size() != 1) fail("\"{}\" has {} numbers, not one: read them with values()", names_[index], all.size());
  return all[0];
}

void Logs::set(std::string_view name, std::span<const double> values) {
  std::vector<double> copy(values.begin(), values.end());
  if (contains(name)) {
    values_[position(name)] = std::move(copy);
  } else {
    names_.emplace_back(name);
    values_.push_back(std::move(copy));
  }
}

Logs Logs::select(const std::vector<std::string>& names) const {
  Logs selected;
  for (const std::string& name : names) selected.set(name, values(position(name)));
  return selected;
}

std::string to_string(const Logs& logs) {
  std::vector<std::string> entries;
  for (size_t i = 0; i < logs.size(); ++i) {
    const std::span<const double> all = logs.values(i);
    const double mean = std::accumulate(all.begin(), all.end(), 0.0) / static_cast<double>(all.size());
    const bool plain = mean == 0 || (std::abs(mean) > 1e-3 && std::abs(mean) < 1e9);
    entries.push_back(strformat(plain ? "{}: {:.4f}" : "{}: {:.4e}", logs.names()[i], mean));
  }
  return join(entries, " - ");
}

std::ostream& operator<<(std::ostream& stream, const Logs& logs) { return stream << to_string(logs); }

}  // namespace cornu
