#pragma once
// Reads TensorBoard's event files, with none of the writer's code.

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

namespace cornu::testing {

/// Steps with their values.
using Series = std::vector<std::pair<int64_t, double>>;

struct EventHistogram {
  int64_t step = 0;
  /// The least value, the greatest, their count, their sum and the sum of their squares.
  std::vector<double> figures;
  std::vector<double> limits;
  std::vector<double> counts;
};

struct Events {
  std::map<std::string, Series> scalars;
  std::map<std::string, std::vector<EventHistogram>> histograms;
};

uint32_t masked_crc(const std::string& bytes);

/// All the events of a folder's files, by tag. A wrong name, version or checksum fails the test.
Events read_events(const std::string& folder);

}  // namespace cornu::testing
