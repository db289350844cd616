#pragma once
// Products that are over before B could have been packed. Their columns are taken in strips whose widths halve, so
// nothing is padded or copied.

#include <cornu/backends/cpu/vector/kernels.h>
#include <cornu/backends/cpu/vector/lanes.h>

namespace cornu::cpu::CORNU_INSTRUCTION_SET {

template <class T>
class SmallProduct {
 public:
  static bool suits(const Product& p) {
    constexpr int64_t kMostMultiplyAdds = 2048;
    return p.n < 2 * kLanes<T> && p.m * p.k * p.n <= kMostMultiplyAdds && !p.b_is_packed && p.b.column_stride == 1;
  }

  template <int64_t Lanes = kLanes<T>>
  static void multiply(const Product& p, int64_t column = 0) {
    if (p.n - column >= Lanes) {
      int64_t row = 0;
      for (; row + 4 <= p.m; row += 4) multiply_strip<4, Lanes>(p, row, column);
      if (p.m - row == 3) multiply_strip<3, Lanes>(p, row, column);
      if (p.m - row == 2) multiply_strip<2, Lanes>(p, row, column);
      if (p.m - row == 1) multiply_strip<1, Lanes>(p, row, column);
      column += Lanes;
    }
    if constexpr (Lanes > 1) multiply<Lanes / 2>(p, column);
  }

 private:
  template <int Rows, int64_t Lanes>
  [[gnu::always_inline]] static void multiply_strip(const Product& p, int64_t row, int64_t column) {
    using V = Vector<T, Lanes>;
    // A vector of one would be kept in memory.
    using Sum = std::conditional_t<Lanes == 1, T, typename V::Type>;
    const auto load = [](const T* from) {
      Sum value;
      __builtin_memcpy(&value, from, sizeof(value));
      return value;
    };
    const T* a = static_cast<const T*>(p.a.data) + (row * p.a.row_stride);
    const T* b = static_cast<const T*>(p.b.data) + column;
    Sum sums[Rows] = {};  // NOLINT(modernize-avoid-c-arrays): see kernels.h.
    for (int64_t left = p.k; left > 0; --left, a += p.a.column_stride, b += p.b.row_stride) {
      const Sum right = load(b);
#pragma GCC unroll 4
      for (int i = 0; i < Rows; ++i) sums[i] += a[i * p.a.row_stride] * right;
    }
    const int64_t c_row = p.c_row_stride;
    const bool accumulate = p.accumulate;
    T* c = static_cast<T*>(p.c) + (row * c_row) + column;
#pragma GCC unroll 4
    for (int i = 0; i < Rows; ++i, c += c_row) {
      const Sum sum = accumulate ? load(c) + sums[i] : sums[i];
      __builtin_memcpy(c, &sum, sizeof(sum));
    }
  }
};

}  // namespace cornu::cpu::CORNU_INSTRUCTION_SET
