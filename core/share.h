#pragma once

#include <algorithm>
#include <cstdint>

namespace cornu {

/// The consecutive rows of each batch that one of several ranks takes. The first ranks take those that are left over.
struct Share {
  int rank = 0;
  int ranks = 1;

  int64_t first(int64_t rows) const { return (rows / ranks * rank) + std::min<int64_t>(rank, rows % ranks); }
  int64_t count(int64_t rows) const { return (rows / ranks) + (rank < rows % ranks ? 1 : 0); }
};

}  // namespace cornu
