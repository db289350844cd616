#pragma once

#include <cornu/backends/cpu/vector/kernels.h>
#include <cornu/core/plan/plan.h>

namespace cornu::cpu {

/// One call's share of one tile.
struct Tile {
  std::byte* const* operands;
  int64_t first_row;
  int64_t rows;
  /// Whether this is the first tile of its lot, on which a routine overwrites what it otherwise accumulates into.
  bool first;
  std::byte* scratch;
  Lookahead* lookahead = nullptr;

  template <class T>
  T* operand(size_t i) const {
    return reinterpret_cast<T*>(operands[i]);
  }
};

/// Every routine in this backend's plans. It runs on one thread.
class Routine : public plan::Routine {
 public:
  virtual void run(const Tile& tile) const = 0;
  /// Whether it makes use of a tile's lookahead.
  virtual bool can_look_ahead() const { return false; }

  struct Upcoming {
    const plan::Call* call;
    const plan::Operand* operand;
  };
  /// What its lookahead holds: the same tile of these operands.
  std::vector<Upcoming> upcoming;
};

}  // namespace cornu::cpu
