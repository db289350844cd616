// Matrix products on one thread. A block of B is packed into panels that stay in the second-level cache; a few rows of
// A at a time pass over them, with that piece of C held in registers.

#include <cornu/backends/cpu/vector/fetcher.h>
#include <cornu/backends/cpu/vector/kernels.h>
#include <cornu/backends/cpu/vector/paired_product.h>
#include <cornu/backends/cpu/vector/product_piece.h>
#include <cornu/backends/cpu/vector/small_product.h>
#include <cornu/backends/cpu/vector/streamed_product.h>

// NOLINTBEGIN(modernize-avoid-c-arrays): see kernels.h.
namespace cornu::cpu::CORNU_INSTRUCTION_SET {
namespace {

constexpr int64_t kFetchAhead = kVectors * kVectorBytes;
/// The pieces that one call multiplies.
constexpr int64_t kPiecesDown = 8;

/// How a piece steps through its operands.
enum class Steps : uint8_t {
  Any,
  Compact,   ///< Along rows of A and a packed B, so the strides are constants.
  Fetching,  ///< Through a B that is read where it lies: the next panel is asked for while this one is used.
  Ahead,     ///< With any strides, while each step asks for some lines of the lookahead.
};

template <class T>
struct Piece {
  int64_t k;
  const T* a;
  int64_t a_row;
  int64_t a_column;
  const T* b;
  int64_t b_row;
  T* c;
  int64_t c_row;
  bool accumulate;
  bool fetches = false;
  /// The same is done for this many pieces below each other, and for this many panels of B.
  int64_t down = 1;
  int64_t across = 1;
  int64_t a_piece = 0;
  int64_t b_panel = 0;
  Lookahead* lookahead = nullptr;
};

template <class T, Terms Kind, Steps How, int Rows, int Vectors>
[[gnu::always_inline]] inline void multiply_piece(const Piece<T>& piece, const T* a, const T* b, T* c) {
  Sums<T, Kind, Rows, Vectors> sums;
  if (piece.k >= kLeastDepthToFetch) sums.fetch(c, piece.c_row);
  const T* rows[Rows];
#pragma GCC unroll 8
  for (int i = 0; i < Rows; ++i) rows[i] = a + (i * piece.a_row);
  const int64_t a_column = How == Steps::Compact ? 1 : piece.a_column;
  const int64_t b_row = How == Steps::Compact ? kPanelOf<T> : piece.b_row;
  int64_t at = 0;
  Fetcher<Vectors> fetcher;
  if constexpr (How == Steps::Ahead) fetcher.take(*piece.lookahead, piece.k, a);
  const auto step = [&]() __attribute__((always_inline)) {
    if constexpr (How == Steps::Ahead) fetcher.step();
    if constexpr (How == Steps::Fetching) {
#pragma GCC unroll 8
      for (int64_t j = 0; j < Vectors * kVectorBytes; j += 64) fetch_line<2>(b + ((kFetchAhead + j) / sizeof(T)));
    }
    sums.add([&](int i) { return rows[i][at]; }, b);
    at += a_column;
    b += b_row;
  };
  if constexpr (How == Steps::Compact) {
    while (at + 4 <= piece.k) repeat<4>(step);
    while (at < piece.k) step();
  } else {
#pragma GCC unroll 2
    for (int64_t left = piece.k; left > 0; --left) step();
  }
  sums.write(c, piece.c_row, piece.accumulate);
}

template <class T, Terms Kind, Steps How, int Rows, int Vectors>
[[gnu::noinline]] void multiply_pieces(const Piece<T>& piece) {
  for (int64_t i = 0; i < piece.down; ++i) {
    for (int64_t j = 0; j < piece.across; ++j) {
      multiply_piece<T, Kind, How, Rows, Vectors>(piece, piece.a + (i * piece.a_piece), piece.b + (j * piece.b_panel),
                                                  piece.c + (i * Rows * piece.c_row) + (j * Vectors * kLanes<T>));
    }
  }
}

template <class T, Terms Kind, int Rows = kRows, int Vectors = kVectors>
void multiply_sized(int64_t rows, int64_t vectors, const Piece<T>& piece) {
  if constexpr (Rows > 1) {
    if (rows < Rows) return multiply_sized<T, Kind, Rows - 1, Vectors>(rows, vectors, piece);
  }
  if constexpr (Vectors > 1) {
    if (vectors < Vectors) return multiply_sized<T, Kind, Rows, Vectors - 1>(rows, vectors, piece);
  }
  if constexpr (Rows >= kRows - 2 && Kind == Terms::Single) {
    if (piece.lookahead != nullptr && piece.lookahead->count > 0 && !piece.fetches)
      return multiply_pieces<T, Kind, Steps::Ahead, Rows, Vectors>(piece);
  }
  if constexpr (Vectors == kVectors) {
    if (piece.fetches) return multiply_pieces<T, Kind, Steps::Fetching, Rows, Vectors>(piece);
    if (piece.a_column == 1 && piece.b_row == kPanelOf<T>)
      return multiply_pieces<T, Kind, Steps::Compact, Rows, Vectors>(piece);
  }
  multiply_pieces<T, Kind, Steps::Any, Rows, Vectors>(piece);
}

template <class T, Terms Kind = Terms::Single>
class Multiplier {
 public:
  static constexpr int64_t kPanel = kPanelOf<T>;
  static constexpr size_t kScratchBytes = kBlockBytes + (kPackedPieces * packed_piece_size(kDepth) * sizeof(T)) + 64;

  static void pack(const Matrix& b, int64_t k, int64_t n, void* packed) {
    pack_block(static_cast<const T*>(b.data), b, k, n, static_cast<T*>(packed));
  }

  static void multiply(const Product& p) {
    if (Kind == Terms::Single && SmallProduct<T>::suits(p)) return SmallProduct<T>::multiply(p);
    if (StreamedProduct<T, Kind>::suits(p)) return StreamedProduct<T, Kind>::multiply(p);
    if (p.lookahead != nullptr) set_pace(*p.lookahead, p.m * p.n * p.k / (kRows * kLanes<T>));
    is_better_swapped(p) ? multiply_swapped(p) : multiply_in_blocks(p);
  }

 private:
  /// A transposed B would have to be turned round. If A has few rows, it is less work to turn round A and the result.
  static bool is_better_swapped(const Product& p) {
    return !p.b_is_packed && p.b.row_stride == 1 && p.b.column_stride > 1 && 2 * p.m >= kLanes<T> && has_few_rows(p);
  }

  [[gnu::noinline]] static void multiply_swapped(const Product& p) {
    // The new left operand is not transposed, so the room for its pieces is free.
    T* const sums = static_cast<T*>(p.scratch) + (kBlockBytes / sizeof(T));
    const int64_t columns = evenly(p.n, kPackedPieces * packed_piece_size(kDepth) / p.m);
    for (int64_t column = 0; column < p.n; column += columns) {
      const int64_t count = lesser(columns, p.n - column);
      const Matrix left{static_cast<const T*>(p.b.data) + (column * p.b.column_stride), p.b.column_stride, 1};
      const Matrix right{p.a.data, p.a.column_stride, p.a.row_stride};
      multiply_in_blocks({count, p.m, p.k, left, right, sums, p.m, false, false, p.scratch, p.lookahead});
      transpose(sums, p.m, static_cast<T*>(p.c) + column, p.c_row_stride, count, p.m, p.accumulate);
    }
  }

  [[gnu::noinline]] static void multiply_in_blocks(const Product& p) {
    // B is read where it lies if it is compact already, or if it would be read only a few times.
    const bool in_place = !p.b_is_packed && p.b.column_stride == 1 && p.n % kLanes<T> == 0 &&
                          (p.b.row_stride * static_cast<int64_t>(sizeof(T)) <= 256 || p.m <= 6 * kRows);
    const bool streams = in_place && p.b.row_stride * static_cast<int64_t>(sizeof(T)) > 256;
    constexpr int64_t kBlockSize = kBlockBytes / sizeof(T);
    const int64_t padded = in_panels(p.n);
    // Beside a narrow B, fetching A is much of the work, and longer runs of its rows come faster.
    const bool deep = p.a.column_stride == 1 && p.a.row_stride != 1 && 2 * kDepth * padded <= kBlockSize;
    const int64_t depth = evenly(p.k, streams ? (p.m <= kRows ? 16 : 64) : deep ? 2 * kDepth : kDepth);
    const int64_t columns =
        padded * depth <= kBlockSize ? padded : in_panels(evenly(p.n, kBlockSize / depth / kPanel * kPanel));

    for (int64_t column = 0; column < p.n; column += columns) {
      for (int64_t first = 0; first < p.k; first += depth) {
        Block block{first, lesser(depth, p.k - first), column, lesser(columns, p.n - column), nullptr, kPanel, 0};
        const T* b = static_cast<const T*>(p.b.data);
        if (p.b_is_packed) {
          block.b = b + (column * p.k) + (first * kPanel);
          block.panel_stride = p.k * kPanel;
        } else if (b += (first * p.b.row_stride) + (column * p.b.column_stride); in_place) {
          block.b = b;
          block.b_row = p.b.row_stride;
          block.panel_stride = kPanel;
        } else {
          pack_block(b, p.b, block.depth, block.columns, static_cast<T*>(p.scratch));
          block.b = static_cast<T*>(p.scratch);
          block.panel_stride = block.depth * kPanel;
        }
        multiply_block(p, block);
      }
    }
  }

  /// A block of B, as the pieces will read it.
  struct Block {
    int64_t first;
    int64_t depth;
    int64_t column;
    int64_t columns;
    const T* b;
    int64_t b_row;
    int64_t panel_stride;
  };

  static int64_t in_panels(int64_t columns) { return (columns + kPanel - 1) / kPanel * kPanel; }

  static void pack_block(const T* b, const Matrix& strides, int64_t depth, int64_t columns, T* packed) {
    const int64_t row_stride = strides.row_stride;
    const int64_t column_stride = strides.column_stride;
    const auto place = [&](int64_t row, int64_t column) {
      return packed + (column / kPanel * kPanel * depth) + (row * kPanel) + (column % kPanel);
    };
    const int64_t whole = columns / kPanel * kPanel;
    if (whole < columns) __builtin_memset(place(0, whole), 0, depth * kPanel * sizeof(T));

    int64_t rows_done = 0;
    int64_t columns_done = 0;
    if (column_stride == 1) {
      // A few rows at a time, so that both the reads and the writes run on for several cache lines.
      for (; rows_done < depth; rows_done += lesser(4, depth - rows_done)) {
        const int64_t end = lesser(rows_done + 4, depth);
        for (int64_t column = 0; column < whole; column += kPanel) {
          for (int64_t row = rows_done; row < end; ++row) {
            const T* from = b + (row * row_stride) + column;
            T* to = packed + (column * depth) + (row * kPanel);
#pragma GCC unroll 8
            for (int64_t j = 0; j < kPanel; j += kLanes<T>) Vector<T>::store(to + j, Vector<T>::load(from + j));
          }
        }
      }
      for (int64_t row = 0; whole < columns && row < depth; ++row) {
        move_row(place(row, whole), b + (row * row_stride) + whole, columns - whole, false);
      }
      columns_done = columns;
    } else {
      rows_done = row_stride == 1 ? depth / 4 * 4 : 0;
      for (; columns_done + 4 <= columns; columns_done += 4) {
        T* to = place(0, columns_done);
        for (int64_t row = 0; row < rows_done; row += 4) {
          transpose_four(b + row + (columns_done * column_stride), column_stride, to + (row * kPanel), kPanel, false);
        }
      }
    }
    for (int64_t column = rows_done == depth ? columns_done : 0; column < columns; ++column) {
      T* to = place(0, column);
      for (int64_t row = column < columns_done ? rows_done : 0; row < depth; ++row) {
        to[row * kPanel] = b[(row * row_stride) + (column * column_stride)];
      }
    }
  }

  static void multiply_block(const Product& p, const Block& block) {
    // Far-apart columns of A would evict each other, so those of each piece are copied close together first.
    const int64_t apart = p.a.column_stride * static_cast<int64_t>(sizeof(T));
    const bool pack_a = p.a.row_stride == 1 && block.depth > 32 && apart > (block.columns >= 4 * kPanel ? 64 : 256);
    T* const packed = static_cast<T*>(p.scratch) + (kBlockBytes / sizeof(T));
    const int64_t packed_piece = packed_piece_size(block.depth);
    Piece<T> piece{block.depth, nullptr, p.a.row_stride, pack_a ? kRows : p.a.column_stride, nullptr,
                   block.b_row, nullptr, p.c_row_stride, p.accumulate || block.first > 0};
    piece.lookahead = p.lookahead;
    for (int64_t start = 0; start < p.m; start += kPackedPieces * kRows) {
      const Pieces pieces(lesser(kPackedPieces * kRows, p.m - start));
      const T* a = static_cast<const T*>(p.a.data) + (start * p.a.row_stride) + (block.first * p.a.column_stride);
      if (pack_a) pack_pieces(a, p.a.column_stride, pieces, p.m - start, block.depth, packed);
      for (int64_t index = 0; index < pieces.count; index += piece.down) {
        const bool is_larger = index < pieces.larger;
        const int64_t rows = pieces.rows + (is_larger ? 1 : 0);
        const int64_t row = pieces.first_row(index);
        piece.a = pack_a ? packed + (index * packed_piece) : a + (row * piece.a_row);
        piece.a_piece = pack_a ? packed_piece : rows * piece.a_row;
        piece.fetches = start + row == 0 && block.b_row * static_cast<int64_t>(sizeof(T)) > 256;
        const int64_t alike = (is_larger ? pieces.larger : pieces.count) - index;
        piece.down = piece.fetches || has_far_rows(piece) ? 1 : lesser(alike, kPiecesDown);
        multiply_rows(piece, rows, block, static_cast<T*>(p.c) + ((start + row) * p.c_row_stride) + block.column);
      }
    }
  }

  /// Asks for the first lines of some rows of A that follow the piece's, which may be far away in memory. The processor
  /// fetches the rest by itself, and better than it would if asked.
  static void fetch_next_rows(const Piece<T>& piece, int64_t first, int64_t end) {
    const int64_t length = lesser(piece.k, 4 * kLineOf<T>);
    for (int64_t i = first; i < end; ++i) {
      for (int64_t at = 0; at < length; at += kLineOf<T>) fetch_line<2>(piece.a + (i * piece.a_row) + at);
    }
  }

  static bool has_far_rows(const Piece<T>& piece) {
    return piece.a_row > piece.k && piece.a_column == 1 && piece.k >= 2 * kLeastDepthToFetch;
  }

  static void multiply_rows(Piece<T>& piece, int64_t rows, const Block& block, T* c) {
    const int64_t panels = block.columns / kPanel;
    const bool far_rows = has_far_rows(piece);
    const int64_t share = far_rows ? (kRows * kPanel / block.columns) + 1 : 0;
    const auto start_at = [&](int64_t panel) {
      piece.b = block.b + (panel * block.panel_stride);
      piece.c = c + (panel * kPanel);
      if (far_rows) fetch_next_rows(piece, rows + (panel * share), rows + lesser(kRows, (panel + 1) * share));
    };
    piece.b_panel = block.panel_stride;
    piece.across = far_rows ? 1 : panels;
    for (int64_t panel = 0; panel < panels; panel += piece.across) {
      start_at(panel);
      multiply_sized<T, Kind>(rows, kVectors, piece);
    }
    const int64_t width = block.columns % kPanel;
    if (width == 0) return;
    start_at(panels);
    piece.across = 1;
    width % kLanes<T> == 0 ? multiply_sized<T, Kind>(rows, width / kLanes<T>, piece)
                           : multiply_edge(piece, rows, width);
  }

  /// For columns that end inside a vector.
  static void multiply_edge(const Piece<T>& piece, int64_t rows, int64_t width) {
    T edge[kPiecesDown * kRows * kPanel];
    Piece<T> aside = piece;
    aside.c = edge;
    aside.c_row = kPanel;
    aside.accumulate = false;
    multiply_sized<T, Kind>(rows, (width + kLanes<T> - 1) / kLanes<T>, aside);
    for (int64_t i = 0; i < piece.down * rows; ++i) {
      move_row(piece.c + (i * piece.c_row), edge + (i * kPanel), width, piece.accumulate);
    }
  }
};

template <class M, int64_t Count = 1>
constexpr ProductKernels kProductKernels = {M::kPanel, Count, M::kScratchBytes, M::multiply, M::pack};

}  // namespace

void add_products(VectorKernels& table) {
  table.float32 = kProductKernels<Multiplier<float>>;
  table.float64 = kProductKernels<Multiplier<double>>;
}

#ifdef __AVX512F__
void add_bfloat16_products(VectorKernels& table) {
  table.bfloat16 = kProductKernels<PairedProduct<Multiplier<float, Terms::Paired>>, 2>;
  table.narrow_to_bfloat16 = [](void* to, const void* from, int64_t count) {
    keep_upper_halves(static_cast<uint16_t*>(to), static_cast<const uint32_t*>(from), count);
  };
  table.join_as_bfloat16 = [](void* to, const void* first, const void* second, int64_t count) {
    join_rows(static_cast<uint32_t*>(to), static_cast<const uint32_t*>(first), static_cast<const uint32_t*>(second),
              count);
  };
}
#endif

}  // namespace cornu::cpu::CORNU_INSTRUCTION_SET
// NOLINTEND(modernize-avoid-c-arrays)
