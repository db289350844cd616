#pragma once
// Matrix products as generated code, for shapes that the libraries' large tiles suit badly. An operand may be the
// patches of images, which makes the product a convolution.
//
// A thread keeps a small tile of sums in registers. It reads its operands straight through the cache, or from a copy
// that its block stages in shared memory.

#include <cornu/backends/cuda/code/piece.h>

#include <optional>

namespace cornu::cuda {

using Numbers = std::vector<std::pair<std::string, int64_t>>;

/// `batch` times c[m, n] = a[m, k] b[k, n]. A *line* is a row of a or a column of b, and has k *terms*.
struct Contraction {
  /// Along which an operand has aligned groups of four neighbours, if its start is aligned.
  enum class Run : uint8_t { Neither, Terms, Lines };

  DType dtype;
  int64_t batch;
  int64_t m;
  int64_t n;
  int64_t k;
  Run left;
  Run right;
  /// The elements of the result, and the most in any array.
  int64_t results;
  int64_t largest;
  /// Code that says where the elements lie, and the numbers that it uses. It may use `item`, `M`, `N` and `K`.
  ///
  ///     left_line(m), left_term(k)    two Spots, whose sum is an element of a
  ///     is_inside(spot)               false where that element is padding
  ///     right_line(n), right_term(k)  the same for b, which has no padding
  ///     counts(k)                     false for a term that this item does not have
  ///     row_start(m)                  the position of a row of c, or -1 if there is no such row
  std::string code;
  Numbers numbers;
};

/// How a contraction is shared out. It depends on the shape alone, so every card adds in the same order.
struct Tiling {
  /// A thread's tile; `width` is a multiple of four.
  int64_t height = 4;
  int64_t width = 4;
  /// A block's threads lie `down` by `across` over its tile, and the rest of them share the terms.
  int64_t down = 1;
  int64_t across = 1;
  /// So many neighbouring threads take neighbouring terms.
  int64_t abreast = 1;
  /// The blocks that share a tile. With more than one, each leaves a partial result for a second piece.
  int64_t splits = 1;
  /// The terms that a block stages in shared memory at a time, or 0 if each thread reads its own through the cache.
  int64_t staged = 0;

  int64_t parts() const { return kBlockThreads / (down * across); }
  /// A thread takes so many terms in each of so many turns.
  int64_t depth(const Contraction& product) const;
  int64_t turns(const Contraction& product) const { return divide_up(product.k, splits * parts() * depth(product)); }
  int64_t blocks(const Contraction& product) const {
    return divide_up(product.m, down * height) * divide_up(product.n, across * width) * product.batch * splits;
  }
};

/// Such as "tiles 64x32, staged, 4 splits".
std::string to_string(const Tiling& tiling);

/// The shared memory that the prelude gives a product.
inline constexpr int64_t kSharedBytes = 34816;

/// The one that a model of the card estimates to be the fastest.
Tiling choose_tiling(const Contraction& product, bool may_split = true);

size_t scratch_bytes(const Contraction& product, const Tiling& tiling);

struct ProductPlaces {
  Place left;
  Place right;
  /// Is added to each row.
  std::optional<Place> bias;
  Place result;
  Place scratch;
};

/// The pieces that compute the product, in order.
std::vector<Piece> generate(const Contraction& product, const Tiling& tiling, const ProductPlaces& places,
                            bool specialised);

}  // namespace cornu::cuda
