#pragma once
// Float32 products whose operands bfloat16 holds exactly. Neighbours along the inner axis are put in one word, and the
// usual product runs over half as many steps, with an instruction that adds two products at once.

#include <cornu/backends/cpu/vector/kernels.h>
#include <cornu/backends/cpu/vector/product_piece.h>

// NOLINTBEGIN(modernize-avoid-c-arrays): see kernels.h.
namespace cornu::cpu::CORNU_INSTRUCTION_SET {

/// Keeps the upper half of each float.
template <int64_t Lanes = kLanes<float>>
[[gnu::always_inline]] inline void keep_upper_halves(uint16_t* to, const uint32_t* from, int64_t count) {
  using Halves = Vector<uint16_t, Lanes>;
  for (; count >= Lanes; count -= Lanes, to += Lanes, from += Lanes) {
    Halves::store(to, __builtin_convertvector(Vector<uint32_t, Lanes>::load(from) >> 16U, typename Halves::Type));
  }
  if constexpr (Lanes > 1) keep_upper_halves<Lanes / 2>(to, from, count);
}

/// Joins the upper halves of two rows of floats. With no `second`, it is as if that were zeros.
template <int64_t Lanes = kLanes<float>>
[[gnu::always_inline]] inline void join_rows(uint32_t* to, const uint32_t* first, const uint32_t* second,
                                             int64_t count) {
  using V = Vector<uint32_t, Lanes>;
  int64_t i = 0;
  for (; i + Lanes <= count; i += Lanes) {
    const typename V::Type low = V::load(first + i) >> 16U;
    V::store(to + i, second != nullptr ? low | V::load(second + i) : low);
  }
  if constexpr (Lanes > 1) {
    if (i < count) join_rows<Lanes / 2>(to + i, first + i, second != nullptr ? second + i : nullptr, count - i);
  }
}

/// `Words` multiplies matrices of pairs.
template <class Words>
class PairedProduct {
 public:
  static constexpr int64_t kPanel = Words::kPanel;
  /// The words of each operand that are paired at a time.
  static constexpr int64_t kRoom = int64_t{64} << 10U;
  static constexpr size_t kScratchBytes = Words::kScratchBytes + (2 * kRoom * sizeof(float));

  static void pack(const Matrix& b, int64_t k, int64_t n, void* packed) {
    constexpr int64_t kSteps = 128;
    alignas(64) uint32_t words[kSteps / 2 * kPanel];
    for (int64_t column = 0; column < n; column += kPanel) {
      for (int64_t first = 0; first < k; first += kSteps) {
        const int64_t steps = lesser(kSteps, k - first);
        const int64_t width = lesser(kPanel, n - column);
        Words::pack(paired(part(b, first, column), steps, width, words), pairs_in(steps), width,
                    static_cast<float*>(packed) + (column * pairs_in(k)) + (first / 2 * kPanel));
      }
    }
  }

  static void multiply(const Product& p) {
    auto* const a_words = static_cast<uint32_t*>(p.scratch);
    uint32_t* const b_words = a_words + kRoom;
    const int64_t depth = 2 * evenly(pairs_in(p.k), kDepth);
    const int64_t most = kRoom / (depth / 2) / kPanel * kPanel;
    const int64_t rows = evenly(p.m, most);
    // A packed B has its panels a whole inner axis apart, so a part of that axis is taken a panel at a time.
    const int64_t columns = !p.b_is_packed ? most : depth < p.k ? kPanel : p.n;
    Product block = p;
    block.scratch = b_words + kRoom;
    for (int64_t first = 0; first < p.k; first += depth) {
      const int64_t steps = lesser(depth, p.k - first);
      block.k = pairs_in(steps);
      block.accumulate = p.accumulate || first > 0;
      for (int64_t row = 0; row < p.m; row += rows) {
        block.m = lesser(rows, p.m - row);
        block.a = turned(paired(turned(part(p.a, row, first)), steps, block.m, a_words));
        for (int64_t column = 0; column < p.n; column += columns) {
          block.n = lesser(columns, p.n - column);
          block.c = static_cast<float*>(p.c) + (row * p.c_row_stride) + column;
          if (p.b_is_packed) {
            block.b.data = static_cast<const float*>(p.b.data) + (column * pairs_in(p.k)) + (first / 2 * kPanel);
          } else if (row == 0 || columns < p.n) {
            block.b = paired(part(p.b, first, column), steps, block.n, b_words);
          }
          Words::multiply(block);
        }
      }
    }
  }

 private:
  static int64_t pairs_in(int64_t steps) { return (steps + 1) / 2; }
  static Matrix turned(const Matrix& x) { return {x.data, x.column_stride, x.row_stride}; }
  static Matrix part(const Matrix& x, int64_t row, int64_t column) {
    return {static_cast<const float*>(x.data) + (row * x.row_stride) + (column * x.column_stride), x.row_stride,
            x.column_stride};
  }

  /// Pairs the rows of x, one of whose strides is 1. The words lie the same way round as x does.
  static Matrix paired(const Matrix& x, int64_t rows, int64_t columns, uint32_t* words) {
    const auto* from = static_cast<const uint32_t*>(x.data);
    const int64_t pairs = pairs_in(rows);
    if (x.column_stride == 1) {
      for (int64_t row = 0; row < rows; row += 2, from += 2 * x.row_stride) {
        join_rows(words + (row / 2 * columns), from, row + 1 < rows ? from + x.row_stride : nullptr, columns);
      }
      return {words, columns, 1};
    }
    for (int64_t column = 0; column < columns; ++column, from += x.column_stride) {
      uint32_t* const to = words + (column * pairs);
      if (rows % 2 != 0) to[pairs - 1] = 0;
      keep_upper_halves(reinterpret_cast<uint16_t*>(to), from, rows);
    }
    return {words, 1, pairs};
  }
};

}  // namespace cornu::cpu::CORNU_INSTRUCTION_SET
// NOLINTEND(modernize-avoid-c-arrays)
