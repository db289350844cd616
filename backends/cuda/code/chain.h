#pragma once
// Pieces that depend on each other, in one launch. A block takes its share of each in turn, with barriers between.

#include <cornu/backends/cuda/code/piece.h>

#include <span>

namespace cornu::cuda {

/// Whoever forms a chain of more than one share sees to it that its pieces conflict only by shares.
struct Chain {
  std::vector<const Piece*> pieces = {};
  /// Every piece can be cut into this many.
  int64_t shares = 0;

  /// Adds pieces after its own.
  void append(const Chain& other);
  /// Estimates, for the best number of blocks.
  int64_t blocks() const;
  double micros() const;
  int64_t resident() const;
  size_t argument_count() const;

  /// The chain as a piece, which can't be chained again.
  Piece joined() const;
};

}  // namespace cornu::cuda
