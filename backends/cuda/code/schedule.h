#pragma once
// How a loop nest is shared among a GPU's threads. It depends on the nest alone, so every card adds in the same order.

#include <cornu/core/kernel/loop_nest.h>

namespace cornu::cuda {

/// One walk over a nest, which does some of its writes. A thread takes a *pack* of neighbouring elements at a time.
/// The loops that are kept give the *outputs*, and those that are reduced give each output's *terms*; both count packs.
struct Pass {
  /// Positions in the nest's body.
  std::vector<int> writes = {};
  /// For each loop.
  std::vector<bool> reduced;
  int64_t pack = 1;
  int64_t outputs = 1;
  int64_t terms = 1;
  /// The threads of a block that share an output, and how far apart they lie. Neighbours always take neighbouring
  /// elements: terms if the innermost loop is reduced, and else outputs.
  int64_t parts = 1;
  int64_t step = 1;
  /// The blocks that share an output. With more than one, each leaves a partial result for a second kernel.
  int64_t splits = 1;

  /// The results that an output stands for.
  int64_t width() const { return reduced.back() ? 1 : pack; }
};

/// A pass for each set of loops that the nest reduces over. The stores go with the last, since they may overwrite
/// what the nest reads.
std::vector<Pass> schedule(const kernel::LoopNest& nest, bool may_split = true);

/// Whether the write combines several terms.
bool reduces(const kernel::Instruction& write);

}  // namespace cornu::cuda
