#pragma once
// The precompiled vector code. The sources in this folder are compiled once for each instruction set, so they must not
// call an inline function that isn't local to them: the linker could keep a copy that this processor can't run.

#include <cornu/core/ir/primitive.h>

namespace cornu::cpu {

/// `out[i] = f(a[i], b[i], c[i])`; operands that f lacks are ignored. `out` may be one of them.
using MapFunction = void (*)(void* out, const void* a, const void* b, const void* c, int64_t count);
/// Combines `*total` with all of `x`.
using ReduceFunction = void (*)(void* total, const void* x, int64_t count);

/// A matrix of any strides, in elements.
struct Matrix {
  const void* data;
  int64_t row_stride;
  int64_t column_stride;
};

/// Runs of memory that later work will read. A product asks for them line by line, from the last run to the first.
struct Lookahead {
  static constexpr size_t kMostRuns = 8;
  struct Run {
    const std::byte* next;
    const std::byte* end;
  };
  Run runs[kMostRuns];  // NOLINT(modernize-avoid-c-arrays)
  size_t count = 0;
  /// The bytes to ask for with each column of vectors that is multiplied.
  int64_t pace = 0;
};

/// C (m x n) = A (m x k) B (k x n), or C += A B.
struct Product {
  int64_t m;
  int64_t n;
  int64_t k;
  Matrix a;
  Matrix b;
  void* c;
  int64_t c_row_stride;
  bool accumulate;
  /// Whether B is what `pack` wrote, so that its strides mean nothing.
  bool b_is_packed;
  void* scratch;
  Lookahead* lookahead = nullptr;
};

/// Whether it is less work to transpose A and C than B.
[[gnu::always_inline]] inline bool has_few_rows(const Product& p) {
  constexpr int64_t kMostRows = 256;
  return p.m <= kMostRows && 2 * p.m * (p.n + p.k) <= p.k * p.n;
}

/// A float32 product whose A is scattered over an image. Its inner axis is cut into runs, and element j of run r in row
/// i is `a[a_rows[i] + a_runs[r] + j * a_step]`. Row i of C starts at `c + c_rows[i]`.
struct ScatteredProduct {
  int64_t m;
  /// B's rows are read in whole vectors, and so perhaps beyond this. C's are not.
  int64_t n;
  int64_t runs;
  int64_t run_length;
  const float* a;
  const int64_t* a_rows;
  const int64_t* a_runs;
  int64_t a_step;
  const float* b;
  /// From one row of B to the next, and from one panel of its columns to the next.
  int64_t b_row;
  int64_t b_panel;
  float* c;
  const int64_t* c_rows;
  bool accumulate;
};

struct ProductKernels {
  /// B is packed in panels of this many columns, and the last is padded.
  int64_t panel;
  /// This many steps of the inner axis share a packed element.
  int64_t terms;
  size_t scratch_bytes;
  void (*multiply)(const Product& product);
  void (*pack)(const Matrix& b, int64_t k, int64_t n, void* packed);
  /// Null for float64. Its operands are words like those that `pack` writes.
  void (*multiply_scattered)(const ScatteredProduct& product) = nullptr;
};

/// A window over channels-last images, always with three spatial axes.
struct WindowShape {
  struct Axis {
    int64_t input = 1;
    int64_t output = 1;
    int64_t size = 1;
    int64_t stride = 1;
    int64_t dilation = 1;
    int64_t pad = 0;
  };
  Axis depth;
  Axis height;
  Axis width;
  int64_t channels = 1;
};

/// Runs a window primitive on some images. The operands are its inputs and then its results.
using WindowFunction = void (*)(const WindowShape& window, int64_t images, std::byte* const* operands);

/// Channels-last images under a grid of square tiles, which are numbered across, then down, then by image.
struct TiledImages {
  float* data;
  int64_t height;
  int64_t width;
  /// A whole number of vectors.
  int64_t channels;
  /// How far the grid starts outside the image.
  int64_t top;
  int64_t left;
  /// The tiles of one image.
  int64_t down;
  int64_t across;
};

/// Equal arrays, one for each point of a Winograd transform or each tap of a kernel.
struct Planes {
  float* data;
  int64_t stride;
};

/// Winograd's transforms for tiles of `side` by `side` outputs, which have (side + 2)^2 planes.
struct WinogradKernels {
  /// Between some tiles and one row each of the planes.
  using TileFunction = void (*)(const TiledImages& images, int64_t first, int64_t count, Planes planes);
  /// Between the first `count` elements of the nine taps and of the planes.
  using TapFunction = void (*)(Planes from, Planes to, int64_t count);

  int64_t side;
  TileFunction read_inputs;
  TileFunction read_outputs;
  TileFunction write_outputs;
  TapFunction spread_taps;
  TapFunction gather_taps;
};

struct VectorKernels {
  /// An elementwise primitive, by the type of its last operand and that of its result.
  MapFunction (*map)(ir::Op op, DType operand, DType result);
  /// For Add, Mul, Max and Min.
  ReduceFunction (*reduce)(ir::Op op, DType dtype);
  /// Adds each of some dense rows of floats to one row of totals.
  void (*add_rows_widely)(double* totals, const float* rows, int64_t count, int64_t columns);
  ProductKernels float32;
  ProductKernels float64;
  /// For float32 operands that bfloat16 holds exactly. These three are null unless the processor is faster at those.
  ProductKernels bfloat16;
  void (*narrow_to_bfloat16)(void* to, const void* from, int64_t count);
  /// Each word gets an element of `first` and one of `second`.
  void (*join_as_bfloat16)(void* to, const void* first, const void* second, int64_t count);
  WindowFunction (*window)(ir::Op op, DType dtype);
  WinogradKernels tiles_of_two;
  WinogradKernels tiles_of_four;
};

/// The type in which T's arithmetic wraps around.
template <class T>
using Wrapping = std::conditional_t<std::is_integral_v<T>, std::make_unsigned<T>, std::type_identity<T>>::type;

/// Each source fills its part of the table, in the namespace of the instruction set that it was compiled for.
#define CORNU_DECLARE_KERNELS(set)                   \
  namespace set {                                    \
  void add_elementwise(VectorKernels& table);        \
  void add_products(VectorKernels& table);           \
  void add_bfloat16_products(VectorKernels& table);  \
  void add_scattered_products(VectorKernels& table); \
  void add_scattered_pairs(VectorKernels& table);    \
  void add_windows(VectorKernels& table);            \
  void add_winograd(VectorKernels& table);           \
  }
CORNU_DECLARE_KERNELS(baseline)
CORNU_DECLARE_KERNELS(avx2)
CORNU_DECLARE_KERNELS(avx512)

}  // namespace cornu::cpu
