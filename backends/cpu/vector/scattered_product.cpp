// The product behind a direct convolution: it reads each window where it lies in the image.

#include <cornu/backends/cpu/vector/kernels.h>
#include <cornu/backends/cpu/vector/lanes.h>

// NOLINTBEGIN(modernize-avoid-c-arrays): see kernels.h.
namespace cornu::cpu::CORNU_INSTRUCTION_SET {
namespace {

/// `Rows` rows of C from `first`, in the panel that starts at `column`.
template <int Rows, int Vectors>
[[gnu::always_inline]] inline void scattered_piece(const ScatteredProduct& p, int64_t first, const float* b,
                                                   int64_t column) {
  using V = Vector<float>;
  V::Type sums[Rows][Vectors] = {};
  const float* rows[Rows];
#pragma GCC unroll 8
  for (int i = 0; i < Rows; ++i) rows[i] = p.a + p.a_rows[first + i];
  const int64_t a_step = p.a_step;
  const int64_t b_row = p.b_row;
  for (int64_t run = 0; run < p.runs; ++run) {
    int64_t at = p.a_runs[run];
    const int64_t end = at + (p.run_length * a_step);
    do {  // NOLINT(cppcoreguidelines-avoid-do-while): a run is never empty, and may be only a few steps long.
      V::Type right[Vectors];
#pragma GCC unroll 8
      for (int j = 0; j < Vectors; ++j) right[j] = V::load(b + (j * kLanes<float>));
#pragma GCC unroll 8
      for (int i = 0; i < Rows; ++i) {
#pragma GCC unroll 8
        for (int j = 0; j < Vectors; ++j) sums[i][j] += rows[i][at] * right[j];
      }
      b += b_row;
      at += a_step;
    } while (at != end);
  }
  float* const c = p.c + column;
  const int64_t* const c_rows = p.c_rows + first;
  const auto write = [&](auto adds) __attribute__((always_inline)) {
#pragma GCC unroll 8
    for (int i = 0; i < Rows; ++i) {
      float* const to = c + c_rows[i];
#pragma GCC unroll 8
      for (int j = 0; j < Vectors; ++j) {
        V::store(to + (j * kLanes<float>), adds ? V::load(to + (j * kLanes<float>)) + sums[i][j] : sums[i][j]);
      }
    }
  };
  p.accumulate ? write(std::true_type()) : write(std::false_type());
}

template <int Rows, int Vectors = kVectors>
[[gnu::noinline]] void scattered_edge(const ScatteredProduct& p, int64_t first, const float* b, int64_t column) {
  if constexpr (Vectors > 1) {
    if (p.n - column < Vectors * kLanes<float>) return scattered_edge<Rows, Vectors - 1>(p, first, b, column);
  }
  scattered_piece<Rows, Vectors>(p, first, b, column);
}

/// Rows `first` to `end`, in pieces of `rows`.
template <int Rows = kRows>
[[gnu::noinline]] void scattered_rows(const ScatteredProduct& p, int64_t first, int64_t end, int64_t rows) {
  if constexpr (Rows > 1) {
    if (rows < Rows) return scattered_rows<Rows - 1>(p, first, end, rows);
  }
  constexpr int64_t kPanel = kVectors * kLanes<float>;
  for (; first < end; first += Rows) {
    const float* b = p.b;
    int64_t column = 0;
    for (; column + kPanel <= p.n; column += kPanel, b += p.b_panel)
      scattered_piece<Rows, kVectors>(p, first, b, column);
    if (column < p.n) scattered_edge<Rows>(p, first, b, column);
  }
}

void multiply_scattered(const ScatteredProduct& p) {
  // Pieces of two neighbouring sizes, since a thin one would be slow.
  const int64_t pieces = (p.m + kRows - 1) / kRows;
  const int64_t rows = p.m / pieces;
  const int64_t in_larger = p.m % pieces * (rows + 1);
  if (in_larger > 0) scattered_rows(p, 0, in_larger, rows + 1);
  scattered_rows(p, in_larger, p.m, rows);
}

}  // namespace

void add_scattered_products(VectorKernels& table) { table.multiply_scattered = multiply_scattered; }

}  // namespace cornu::cpu::CORNU_INSTRUCTION_SET
// NOLINTEND(modernize-avoid-c-arrays)
