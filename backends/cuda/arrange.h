#pragma once
// Puts work into as few launches as its use of memory allows. Small steps spend most of their time between kernels.

#include <cornu/backends/cuda/code/chain.h>

namespace cornu::cuda {

/// A library's call, or a piece.
struct Task {
  const Footprint* footprint;
  const Piece* piece = nullptr;
};

/// One library call, or the independent chains of one kernel.
struct Turn {
  /// Positions among the tasks, for each chain or for the call.
  std::vector<std::vector<size_t>> tasks = {};
  std::vector<Chain> chains = {};
};

/// Turns that have the effect of the tasks in their order.
std::vector<Turn> arrange(std::span<const Task> tasks);

}  // namespace cornu::cuda
