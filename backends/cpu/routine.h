#pragma once

#include <cornu/core/plan/plan.h>

namespace cornu::cpu {

/// One call's share of one tile.
struct Tile {
  std::byte* const* operands;
  int64_t first_row;
  int64_t rows;
  /// Whether this is the thread's first tile, on which a routine overwrites what it otherwise accumulates into.
  bool first;
  std::byte* scratch;

  template <class T>
  T* operand(size_t i) const {
    return reinterpret_cast<T*>(operands[i]);
  }
};

/// Every routine in this backend's plans. It runs on one thread.
class Routine : public plan::Routine {
 public:
  virtual void run(const Tile& tile) const = 0;
};

}  // namespace cornu::cpu
