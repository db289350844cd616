#pragma once
// Products with a transposed A, as in a weight's gradient. Both operands then have a stored row for each step of the
// inner axis, so they can change places. The narrower is packed, as pieces. The wider streams by in panels, and each
// panel is copied row by row between the multiplications of the one before, which hides the wait for memory.

#include <cornu/backends/cpu/vector/kernels.h>
#include <cornu/backends/cpu/vector/product_piece.h>

namespace cornu::cpu::CORNU_INSTRUCTION_SET {

template <class T, Terms Kind>
class StreamedProduct {
 public:
  static bool suits(const Product& p) {
    if (p.a.row_stride != 1 || p.b.column_stride != 1 || p.b_is_packed || p.k < kLeastDepthToFetch) return false;
    // Short rows, and a B that only a few pieces pass over, are better read where they lie.
    const int64_t wide = p.m > p.n ? p.m : p.n;
    return wide >= 8 * kLineOf<T> && p.m > 4 * kRows && (wide % kPanel == 0 || wide >= 4 * kPanel);
  }

  [[gnu::noinline]] static void multiply(const Product& p) {
    const Operand a{static_cast<const T*>(p.a.data), p.a.column_stride, p.m};
    const Operand b{static_cast<const T*>(p.b.data), p.b.row_stride, p.n};
    const bool swapped = p.m > p.n;  // The sums are then those of C's transpose.
    const Operand& narrow = swapped ? b : a;
    const Operand& wide = swapped ? a : b;
    const int64_t depth = evenly(p.k, kDepth);
    const int64_t rows = evenly(narrow.width, kPackedPieces * kRows);
    for (int64_t row = 0; row < narrow.width; row += rows) {
      for (int64_t first = 0; first < p.k; first += depth) {
        const StreamedProduct block(p, swapped, row, lesser(rows, narrow.width - row), first,
                                    lesser(depth, p.k - first));
        pack_pieces(narrow.data + (first * narrow.stride) + row, narrow.stride, block.pieces_, narrow.width - row,
                    block.depth_, block.packed());
        block.stream({wide.data + (first * wide.stride), wide.stride, wide.width});
      }
    }
  }

 private:
  static constexpr int64_t kPanel = kPanelOf<T>;
  /// The scratch memory for B holds two panels, and a panel of sums on its way to C.
  static constexpr int64_t kPanelRoom = (kDepth + 4) * kPanel;
  static_assert(((2 * kPanelRoom) + (kPackedPieces * kRows * kPanel)) * sizeof(T) <= kBlockBytes);
  /// The steps of the inner axis that are unrolled, after which one row may be copied.
  static constexpr int64_t kGroup = 4;

  struct Operand {
    const T* data;
    int64_t stride;
    int64_t width;
  };

  /// The rows of a panel that are still to be copied.
  struct Copy {
    const T* from;
    int64_t stride;
    T* to;
    int64_t left;

    [[gnu::always_inline]] void row() {
      constexpr int64_t kAhead = 8;
#pragma GCC unroll 8
      for (int64_t j = 0; j < kPanel; j += kLineOf<T>) fetch_line(from + (kAhead * stride) + j);
      fetch_line(from + (kAhead * stride) + kPanel - 1);
#pragma GCC unroll 8
      for (int64_t j = 0; j < kPanel; j += kLanes<T>) Vector<T>::store(to + j, Vector<T>::load(from + j));
      from += stride;
      to += kPanel;
      --left;
    }
    void finish() {
      while (left > 0) row();
    }
  };

  struct Target {
    T* data;
    int64_t stride;
    bool accumulate;
  };

  StreamedProduct(const Product& p, bool swapped, int64_t row, int64_t rows, int64_t first, int64_t depth)
      : pieces_(rows),
        rows_(rows),
        depth_(depth),
        swapped_(swapped),
        c_{static_cast<T*>(p.c) + (swapped ? row : row * p.c_row_stride), p.c_row_stride, p.accumulate || first > 0},
        scratch_(static_cast<T*>(p.scratch)) {}

  T* packed() const { return scratch_ + (kBlockBytes / sizeof(T)); }
  T* panel(int64_t index) const { return scratch_ + (index % 2 * kPanelRoom); }
  T* aside() const { return scratch_ + (2 * kPanelRoom); }

  void stream(const Operand& wide) const {
    // The last panel ends with the operand, so it may repeat some columns.
    const auto start_of = [&](int64_t index) { return lesser(index * kPanel, wide.width - kPanel); };
    const auto copy_of = [&](int64_t index) {
      return Copy{wide.data + start_of(index), wide.stride, panel(index), index * kPanel < wide.width ? depth_ : 0};
    };
    Copy copy = copy_of(0);
    for (int64_t index = 0; index * kPanel < wide.width; ++index) {
      copy.finish();
      copy = copy_of(index + 1);
      const int64_t column = index * kPanel;
      const int64_t repeated = column - start_of(index);
      const bool direct = !swapped_ && repeated == 0;
      const Target target =
          direct ? Target{c_.data + column, c_.stride, c_.accumulate} : Target{aside(), kPanel, false};
      for (int64_t piece = 0; piece < pieces_.count; ++piece) {
        if (swapped_) fetch_share(column, kPanel - repeated, piece);
        multiply_piece(piece, panel(index), target, copy);
      }
      if (swapped_) {
        transpose(aside() + repeated, kPanel, c_.data + (column * c_.stride), c_.stride, rows_, kPanel - repeated,
                  c_.accumulate);
      } else if (!direct) {
        for (int64_t i = 0; i < rows_; ++i) {
          move_row(c_.data + (i * c_.stride) + column, aside() + (i * kPanel) + repeated, kPanel - repeated,
                   c_.accumulate);
        }
      }
    }
  }

  template <int Rows = kRows>
  [[gnu::noinline]] void multiply_piece(int64_t piece, const T* b, const Target& target, Copy& next) const {
    if constexpr (Rows > 1) {
      if (pieces_.rows_of(piece) < Rows) return multiply_piece<Rows - 1>(piece, b, target, next);
    }
    const T* a = packed() + (piece * packed_piece_size(depth_));
    T* c = target.data + (pieces_.first_row(piece) * target.stride);
    Sums<T, Kind, Rows, kVectors> sums;
    sums.fetch(c, target.stride);
    const auto step = [&]() __attribute__((always_inline)) {
      sums.add([a](int i) { return a[i]; }, b);
      a += kRows;
      b += kPanel;
    };
    const T* const end = b + (depth_ * kPanel);
    // With enough pieces the copying is spread more thinly.
    const int64_t groups = pieces_.count >= 2 * kGroup ? 2 : 1;
    Copy copy = next;
    for (int64_t rows = lesser(copy.left, depth_ / (groups * kGroup)); rows > 0; --rows) {
      copy.row();
      repeat<kGroup>(step);
      if (groups == 2) repeat<kGroup>(step);
    }
    next = copy;
    while (end - b >= kGroup * kPanel) repeat<kGroup>(step);
    while (b != end) step();
    sums.write(c, target.stride, target.accumulate);
  }

  /// Asks for one piece's share of the rows of C that a panel's sums will be added to.
  void fetch_share(int64_t first, int64_t count, int64_t piece) const {
    for (int64_t i = piece; i < count; i += pieces_.count) {
      for (int64_t j = 0; j < rows_; j += kLineOf<T>) fetch_line(c_.data + ((first + i) * c_.stride) + j);
    }
  }

  Pieces pieces_;
  int64_t rows_;
  int64_t depth_;
  bool swapped_;
  Target c_;
  T* scratch_;
};

}  // namespace cornu::cpu::CORNU_INSTRUCTION_SET
