// The product behind a direct convolution: it reads each window where it lies in the image.

#include <cornu/backends/cpu/vector/kernels.h>
#include <cornu/backends/cpu/vector/product_piece.h>

#ifdef __AVX512F__
#include <immintrin.h>
#endif

// NOLINTBEGIN(modernize-avoid-c-arrays): see kernels.h.
namespace cornu::cpu::CORNU_INSTRUCTION_SET {
namespace {

/// A narrow piece has more rows, so that there are enough sums in flight to hide each one's latency.
constexpr int rows_beside(int vectors) { return vectors == 1 ? 11 : 2 * vectors == kVectors ? 8 : kRows; }

/// Stores or adds only the first `count` lanes.
[[gnu::always_inline]] inline void write_lanes(float* to, Vector<float>::Type value, int64_t count, bool adds) {
#ifdef __AVX512F__
  const auto mask = static_cast<__mmask16>((1U << static_cast<unsigned>(count)) - 1);
  _mm512_mask_storeu_ps(to, mask, adds ? _mm512_maskz_loadu_ps(mask, to) + value : value);
#else
  float lanes[kLanes<float>];  // AVX2's masked stores are slow on some processors.
  Vector<float>::store(lanes, value);
  move_row<float, kLanes<float> / 2>(to, lanes, count, adds);
#endif
}

/// `Rows` rows of C from `first`, in the panel that starts at `column`.
template <Terms Kind, int Rows, int Vectors>
[[gnu::always_inline]] inline void scattered_piece(const ScatteredProduct& p, int64_t first, const float* b,
                                                   int64_t column) {
  using V = Vector<float>;
  Sums<float, Kind, Rows, Vectors> sums;
  const float* rows[Rows];
#pragma GCC unroll 16
  for (int i = 0; i < Rows; ++i) rows[i] = p.a + p.a_rows[first + i];
  const int64_t a_step = p.a_step;
  const int64_t b_row = p.b_row;
  for (int64_t run = 0; run < p.runs; ++run) {
    int64_t at = p.a_runs[run];
    const int64_t end = at + (p.run_length * a_step);
    do {  // NOLINT(cppcoreguidelines-avoid-do-while): a run is never empty, and may be only a few steps long.
      sums.add([&](int i) { return rows[i][at]; }, b);
      b += b_row;
      at += a_step;
    } while (at != end);
  }
  float* const c = p.c + column;
  const int64_t* const c_rows = p.c_rows + first;
  if (const int64_t last = p.n - column - ((Vectors - 1) * kLanes<float>); last < kLanes<float>) {
#pragma GCC unroll 16
    for (int i = 0; i < Rows; ++i) {
      float* to = c + c_rows[i];
#pragma GCC unroll 8
      for (int j = 0; j < Vectors - 1; ++j, to += kLanes<float>) {
        V::store(to, p.accumulate ? V::load(to) + sums.values[i][j] : sums.values[i][j]);
      }
      write_lanes(to, sums.values[i][Vectors - 1], last, p.accumulate);
    }
    return;
  }
  const auto write = [&](auto adds) __attribute__((always_inline)) {
#pragma GCC unroll 16
    for (int i = 0; i < Rows; ++i) {
      float* to = c + c_rows[i];
#pragma GCC unroll 8
      for (int j = 0; j < Vectors; ++j, to += kLanes<float>) {
        V::store(to, adds ? V::load(to) + sums.values[i][j] : sums.values[i][j]);
      }
    }
  };
  p.accumulate ? write(std::true_type()) : write(std::false_type());
}

/// Some panels of one width.
struct Panels {
  const float* b;
  int64_t column;
  int64_t count;
};

/// Rows `first` to `end`, in pieces of `rows`.
template <Terms Kind, int Vectors, int Rows = rows_beside(Vectors)>
[[gnu::noinline]] void scattered_rows(const ScatteredProduct& p, const Panels& panels, int64_t first, int64_t end,
                                      int64_t rows) {
  if constexpr (Rows > 1) {
    if (rows < Rows) return scattered_rows<Kind, Vectors, Rows - 1>(p, panels, first, end, rows);
  }
  for (; first < end; first += Rows) {
    for (int64_t i = 0; i < panels.count; ++i) {
      scattered_piece<Kind, Rows, Vectors>(p, first, panels.b + (i * p.b_panel), panels.column + (i * kPanelOf<float>));
    }
  }
}

template <Terms Kind, int Vectors = kVectors>
void scattered_panels(const ScatteredProduct& p, const Panels& panels, int64_t vectors) {
  if constexpr (Vectors > 1) {
    if (vectors < Vectors) return scattered_panels<Kind, Vectors - 1>(p, panels, vectors);
  }
  const Pieces pieces(p.m, rows_beside(Vectors));
  const int64_t in_larger = pieces.first_row(pieces.larger);
  if (in_larger > 0) scattered_rows<Kind, Vectors>(p, panels, 0, in_larger, pieces.rows + 1);
  scattered_rows<Kind, Vectors>(p, panels, in_larger, p.m, pieces.rows);
}

template <Terms Kind>
void multiply_scattered(const ScatteredProduct& p) {
  const int64_t whole = p.n / kPanelOf<float>;
  const int64_t rest = p.n % kPanelOf<float>;
  if (whole > 0) scattered_panels<Kind>(p, {p.b, 0, whole}, kVectors);
  if (rest > 0)
    scattered_panels<Kind>(p, {p.b + (whole * p.b_panel), p.n - rest, 1}, (rest + kLanes<float> - 1) / kLanes<float>);
}

}  // namespace

void add_scattered_products(VectorKernels& table) {
  table.float32.multiply_scattered = multiply_scattered<Terms::Single>;
}

#ifdef __AVX512F__
void add_scattered_pairs(VectorKernels& table) {
  table.bfloat16.multiply_scattered = multiply_scattered<Terms::Paired>;
}
#endif

}  // namespace cornu::cpu::CORNU_INSTRUCTION_SET
// NOLINTEND(modernize-avoid-c-arrays)
