#pragma once
// What the matrix products share: a piece of the result that is held in registers, and how work is cut into pieces.

#include <cornu/backends/cpu/vector/lanes.h>

#include <type_traits>

// NOLINTBEGIN(modernize-avoid-c-arrays): see kernels.h.
namespace cornu::cpu::CORNU_INSTRUCTION_SET {

template <class T>
inline constexpr int64_t kPanelOf = kVectors * kLanes<T>;
template <class T>
inline constexpr int64_t kLineOf = 64 / static_cast<int64_t>(sizeof(T));

/// A product takes this many steps of its inner axis at a time, and at most this many pieces of a packed A.
inline constexpr int64_t kDepth = 256;
inline constexpr int64_t kPackedPieces = 32;
/// A product with fewer steps is over too soon to gain by asking for memory ahead.
inline constexpr int64_t kLeastDepthToFetch = 64;
/// A packed piece's rows are written as one wider vector, so it has room to spare.
inline constexpr int64_t kPackedWidth = 8;
inline constexpr int64_t kPackedSlack = 16;
/// A product's scratch memory holds this much of B, and then the packed pieces of A.
inline constexpr int64_t kBlockBytes = int64_t{192} << 10U;

/// Asks for a line of memory, down to the first level of the cache (3) or the second (2).
template <int Nearness = 3>
[[gnu::always_inline]] inline void fetch_line(const void* address) {
  __builtin_prefetch(address, 0, Nearness);
  asm volatile("");  // GCC removes a function or a loop that does nothing but prefetch.
}

/// The size of the fewest equal shares of `total` that are at most `most`.
inline int64_t evenly(int64_t total, int64_t most) {
  if (total <= most) return total;
  const int64_t shares = (total + most - 1) / most;
  return (total + shares - 1) / shares;
}

/// Unrolls for certain, which a pragma does not inside another loop.
template <int Count, class Step>
[[gnu::always_inline]] inline void repeat(const Step& step) {
  step();
  if constexpr (Count > 1) repeat<Count - 1>(step);
}

/// Some rows as pieces of two neighbouring sizes, since a thin piece would be slow. The larger come first.
struct Pieces {
  int64_t count;
  int64_t rows;
  int64_t larger = 0;

  explicit Pieces(int64_t total, int64_t most = kRows) : count((total + most - 1) / most), rows(most) {
    if (count * most == total) return;
    rows = total / count;
    larger = total % count;
  }
  int64_t first_row(int64_t piece) const { return (piece * rows) + lesser(piece, larger); }
  int64_t rows_of(int64_t piece) const { return rows + (piece < larger ? 1 : 0); }
};

/// What an element of A or B is.
enum class Terms : uint8_t {
  Single,
  Paired,  ///< A float's bits hold two bfloat16 numbers, of neighbouring steps. It takes AVX512_BF16.
};

template <class T, Terms Kind, int Rows, int Vectors>
struct Sums {
  using V = Vector<T>;
  typename V::Type values[Rows][Vectors] = {};

  /// Left to choose the instruction's form in unrolled code, GCC passes the sums from register to register and spills.
  [[gnu::always_inline]] static void multiply_add(typename V::Type& sum, typename V::Type a, typename V::Type b) {
#ifdef __FMA__
    if constexpr (Kind == Terms::Paired) {  // NOLINT(bugprone-branch-clone): it does not read the assembly.
      asm("vdpbf16ps %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
    } else if constexpr (sizeof(T) == 4) {
      asm("vfmadd231ps %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
    } else {
      asm("vfmadd231pd %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
    }
#else
    sum += a * b;
#endif
  }

  /// Adds the outer product of `left(0)` to `left(Rows - 1)` and a row of B.
  template <class Left>
  [[gnu::always_inline]] void add(const Left& left, const T* b) {
    typename V::Type right[Vectors];
#pragma GCC unroll 8
    for (int j = 0; j < Vectors; ++j) right[j] = V::load(b + (j * kLanes<T>));
#pragma GCC unroll 16
    for (int i = 0; i < Rows; ++i) {
      const typename V::Type in_every_lane = V::repeated(left(i));
#pragma GCC unroll 8
      for (int j = 0; j < Vectors; ++j) multiply_add(values[i][j], in_every_lane, right[j]);
    }
  }

  /// Asks for the piece of C, so that it arrives while the sums are made.
  [[gnu::always_inline]] static void fetch(const T* c, int64_t c_row) {
#pragma GCC unroll 8
    for (int i = 0; i < Rows; ++i, c += c_row) {
#pragma GCC unroll 8
      for (int64_t j = 0; j < Vectors * kLanes<T>; j += kLineOf<T>) fetch_line(c + j);
    }
  }

  [[gnu::always_inline]] void write(T* c, int64_t c_row, bool accumulate) const {
    const auto each = [&](auto adds) __attribute__((always_inline)) {
#pragma GCC unroll 8
      for (int i = 0; i < Rows; ++i, c += c_row) {
#pragma GCC unroll 8
        for (int j = 0; j < Vectors; ++j) {
          T* to = c + (j * kLanes<T>);
          V::store(to, adds ? V::load(to) + values[i][j] : values[i][j]);
        }
      }
    };
    accumulate ? each(std::true_type()) : each(std::false_type());
  }
};

/// Copies or adds, in vectors that halve in width.
template <class T, int64_t Lanes = kLanes<T>>
[[gnu::always_inline]] inline void move_row(T* to, const T* from, int64_t count, bool accumulate) {
  using V = Vector<T, Lanes>;
  for (; count >= Lanes; count -= Lanes, to += Lanes, from += Lanes)
    V::store(to, accumulate ? V::load(to) + V::load(from) : V::load(from));
  if constexpr (Lanes > 1) move_row<T, Lanes / 2>(to, from, count, accumulate);
}

/// Copies or adds four rows of four elements to four columns.
template <class T>
[[gnu::always_inline]] inline void transpose_four(const T* from, int64_t from_row, T* to, int64_t to_row,
                                                  bool accumulate) {
  if constexpr (kLanes<T> < 4) {
    for (int64_t i = 0; i < 4; ++i) {
      for (int64_t j = 0; j < 4; ++j) move_row<T, 1>(to + (i * to_row) + j, from + (j * from_row) + i, 1, accumulate);
    }
  } else {
    using V = Vector<T, 4>;
    const typename V::Type a = V::load(from);
    const typename V::Type b = V::load(from + from_row);
    const typename V::Type c = V::load(from + (2 * from_row));
    const typename V::Type d = V::load(from + (3 * from_row));
    const typename V::Type ab_low = __builtin_shufflevector(a, b, 0, 4, 1, 5);
    const typename V::Type ab_high = __builtin_shufflevector(a, b, 2, 6, 3, 7);
    const typename V::Type cd_low = __builtin_shufflevector(c, d, 0, 4, 1, 5);
    const typename V::Type cd_high = __builtin_shufflevector(c, d, 2, 6, 3, 7);
    const auto put = [&](T* row, typename V::Type value) { V::store(row, accumulate ? V::load(row) + value : value); };
    put(to, __builtin_shufflevector(ab_low, cd_low, 0, 1, 4, 5));
    put(to + to_row, __builtin_shufflevector(ab_low, cd_low, 2, 3, 6, 7));
    put(to + (2 * to_row), __builtin_shufflevector(ab_high, cd_high, 0, 1, 4, 5));
    put(to + (3 * to_row), __builtin_shufflevector(ab_high, cd_high, 2, 3, 6, 7));
  }
}

/// Copies or adds `rows` rows of `columns` elements to as many columns.
template <class T>
void transpose(const T* from, int64_t from_row, T* to, int64_t to_row, int64_t rows, int64_t columns, bool accumulate) {
  const int64_t whole = columns / 4 * 4;
  for (int64_t j = 0; j < whole; j += 4) {
    for (int64_t i = 0; i + 4 <= rows; i += 4) {
      transpose_four(from + (i * from_row) + j, from_row, to + (j * to_row) + i, to_row, accumulate);
    }
  }
  for (int64_t j = rows % 4 == 0 ? whole : 0; j < columns; ++j) {
    for (int64_t i = j < whole ? rows / 4 * 4 : 0; i < rows; ++i) {
      move_row<T, 1>(to + (j * to_row) + i, from + (i * from_row) + j, 1, accumulate);
    }
  }
}

constexpr int64_t packed_piece_size(int64_t depth) { return (depth * kRows) + kPackedSlack; }

/// Copies pieces of a transposed A, whose columns lie `stride` apart, so that each piece has its columns kRows apart.
/// `readable` rows may be read, which can be more than the pieces have.
template <class T>
void pack_pieces(const T* a, int64_t stride, Pieces pieces, int64_t readable, int64_t depth, T* packed) {
  constexpr int64_t kAhead = 4;  // Columns may all fall in one set of the cache, which has few ways.
  const int64_t piece_stride = packed_piece_size(depth);
  const int64_t total = pieces.first_row(pieces.count);
  int64_t wide = pieces.count;
  while (wide > 0 && pieces.first_row(wide - 1) + kPackedWidth > readable) --wide;
  for (int64_t column = 0; column < depth; ++column, a += stride, packed += kRows) {
    for (int64_t row = 0; row < total; row += kLineOf<T>) fetch_line(a + (kAhead * stride) + row);
    const T* from = a;
    T* to = packed;
    int64_t index = 0;
    for (; index < wide; from += pieces.rows_of(index), ++index, to += piece_stride) {
      __builtin_memcpy(to, from, kPackedWidth * sizeof(T));
    }
    for (; index < pieces.count; from += pieces.rows_of(index), ++index, to += piece_stride) {
      move_row<T, 2>(to, from, pieces.rows_of(index), false);
    }
  }
}

}  // namespace cornu::cpu::CORNU_INSTRUCTION_SET
// NOLINTEND(modernize-avoid-c-arrays)
