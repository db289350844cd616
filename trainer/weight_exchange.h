#pragma once

#include <cornu/core/buffer.h>

#include <array>
#include <atomic>
#include <vector>

namespace cornu {

/// The memory of each of a program's variables.
struct WeightSet {
  std::vector<Buffer> memory;
  int64_t version = 0;
};

/// Three sets of weights: one that is read, one that is filled, and one between them that each side swaps its own for.
/// So neither side ever waits for the other, and a set is never read and filled at once.
class WeightExchange {
 public:
  std::array<WeightSet, 3> sets;

  WeightSet& to_fill() { return sets[filled_]; }
  void offer() { filled_ = between_.exchange(filled_ | kFresh) & ~kFresh; }

  const WeightSet& newest() {
    if ((between_.load() & kFresh) != 0) read_ = between_.exchange(read_) & ~kFresh;
    return sets[read_];
  }

 private:
  static constexpr unsigned kFresh = 4;

  unsigned read_ = 0;
  std::atomic<unsigned> between_ = 1;
  unsigned filled_ = 2;
};

}  // namespace cornu
