#pragma once
// Loop nests as CUDA C++.

#include <cornu/backends/cuda/code/piece.h>
#include <cornu/core/kernel/loop_nest.h>

namespace cornu::cuda {

/// The memory that the nest needs for partial results.
size_t scratch_bytes(const kernel::LoopNest& nest);

/// The pieces that run the nest, in order.
std::vector<Piece> generate(const kernel::LoopNest& nest, const std::vector<Place>& operands, Place scratch,
                            bool specialised);

/// The results that several blocks have left, one set after another, and where they are to be joined by `op`.
struct Partials {
  ir::Op op;
  DType dtype;
  Place parts;
  Place whole;
};

Piece join_partials(int64_t splits, int64_t results, std::span<const Partials> all);

}  // namespace cornu::cuda
