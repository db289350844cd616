// Winograd's transforms for 3 by 3 convolutions. The channels are the vector's lanes.
//
// A tile's row of inputs and a kernel's row are each turned into values at a few points, whose products give the row of
// outputs. Each transform is written for one axis, and applied down the columns and then along the rows.

#include <cornu/backends/cpu/vector/kernels.h>
#include <cornu/backends/cpu/vector/lanes.h>

// NOLINTBEGIN(modernize-avoid-c-arrays): see kernels.h.
namespace cornu::cpu::CORNU_INSTRUCTION_SET {
namespace {

using Floats = Vector<float>::Type;

template <int Size>
struct Line {
  Floats at[Size];
  const Floats& operator[](int i) const { return at[i]; }
};

/// Two outputs, from the points 0, 1, -1 and infinity.
struct TilesOfTwo {
  static constexpr int kOutputs = 2;
  static constexpr int kPoints = 4;

  static Line<4> from_inputs(const Line<4>& x) { return {{x[0] - x[2], x[2] + x[1], x[2] - x[1], x[3] - x[1]}}; }
  static Line<2> to_outputs(const Line<4>& p) { return {{p[0] + (p[1] + p[2]), (p[1] - p[2]) + p[3]}}; }
  static Line<4> from_taps(const Line<3>& w) {
    const Floats even = w[0] + w[2];
    return {{w[0], (even + w[1]) * 0.5F, (even - w[1]) * 0.5F, w[2]}};
  }
  // The transposes of the last two, which give the kernel's gradient.
  static Line<4> from_outputs(const Line<2>& y) { return {{y[0], y[0] + y[1], y[0] - y[1], y[1]}}; }
  static Line<3> to_taps(const Line<4>& p) {
    const Floats even = (p[1] + p[2]) * 0.5F;
    return {{p[0] + even, (p[1] - p[2]) * 0.5F, even + p[3]}};
  }
};

/// Four outputs, from the points 0, a, -a, b, -b and infinity. These round far less than the usual 1 and 2.
struct TilesOfFour {
  static constexpr int kOutputs = 4;
  static constexpr int kPoints = 6;
  static constexpr float kA = 0.625F;
  static constexpr float kB = 1.5F;
  static constexpr float kAA = kA * kA;
  static constexpr float kBB = kB * kB;
  // One over the product of a point's distances from the others.
  static constexpr float kOverZero = 1 / (kAA * kBB);
  static constexpr float kOverA = 1 / (2 * kAA * (kAA - kBB));
  static constexpr float kOverB = 1 / (2 * kBB * (kBB - kAA));

  static Line<6> from_inputs(const Line<6>& x) {
    const Floats even_a = x[4] - (kBB * x[2]);
    const Floats odd_a = x[3] - (kBB * x[1]);
    const Floats even_b = x[4] - (kAA * x[2]);
    const Floats odd_b = x[3] - (kAA * x[1]);
    return {{even_a - (kAA * (x[2] - (kBB * x[0]))), even_a + (kA * odd_a), even_a - (kA * odd_a),
             even_b + (kB * odd_b), even_b - (kB * odd_b), (x[5] - (kBB * x[3])) - (kAA * odd_a)}};
  }
  static Line<4> to_outputs(const Line<6>& p) {
    const Floats even_a = p[1] + p[2];
    const Floats odd_a = p[1] - p[2];
    const Floats even_b = p[3] + p[4];
    const Floats odd_b = p[3] - p[4];
    return {{p[0] + even_a + even_b, (kA * odd_a) + (kB * odd_b), (kAA * even_a) + (kBB * even_b),
             p[5] + (kAA * kA * odd_a) + (kBB * kB * odd_b)}};
  }
  static Line<6> from_taps(const Line<3>& w) {
    const Floats even_a = w[0] + (kAA * w[2]);
    const Floats even_b = w[0] + (kBB * w[2]);
    return {{kOverZero * w[0], kOverA * (even_a + (kA * w[1])), kOverA * (even_a - (kA * w[1])),
             kOverB * (even_b + (kB * w[1])), kOverB * (even_b - (kB * w[1])), w[2]}};
  }
  static Line<6> from_outputs(const Line<4>& y) {
    const Floats even_a = y[0] + (kAA * y[2]);
    const Floats odd_a = y[1] + (kAA * y[3]);
    const Floats even_b = y[0] + (kBB * y[2]);
    const Floats odd_b = y[1] + (kBB * y[3]);
    return {{y[0], even_a + (kA * odd_a), even_a - (kA * odd_a), even_b + (kB * odd_b), even_b - (kB * odd_b), y[3]}};
  }
  static Line<3> to_taps(const Line<6>& p) {
    const Floats even_a = kOverA * (p[1] + p[2]);
    const Floats even_b = kOverB * (p[3] + p[4]);
    return {{(kOverZero * p[0]) + even_a + even_b, (kOverA * kA * (p[1] - p[2])) + (kOverB * kB * (p[3] - p[4])),
             p[5] + (kAA * even_a) + (kBB * even_b)}};
  }
};

/// Takes a square of `From` by `From` vectors to one of `To` by `To`.
template <int From, int To, Line<To> (*Transform)(const Line<From>&), class Load, class Store>
[[gnu::always_inline, gnu::flatten]] inline void on_both_axes(Load load, Store store) {
  Line<From> rows[To];
#pragma GCC unroll 6
  for (int j = 0; j < From; ++j) {
    Line<From> column;
#pragma GCC unroll 6
    for (int i = 0; i < From; ++i) column.at[i] = load(i, j);
    const Line<To> done = Transform(column);
#pragma GCC unroll 6
    for (int i = 0; i < To; ++i) rows[i].at[j] = done[i];
  }
#pragma GCC unroll 6
  for (int i = 0; i < To; ++i) {
    const Line<To> done = Transform(rows[i]);
#pragma GCC unroll 6
    for (int j = 0; j < To; ++j) store(i, j, done[j]);
  }
}

/// One tile's square of pixels. Bit i of a mask says that its row or column i lies inside the image.
struct Square {
  /// Of its first pixel, which may lie outside.
  int64_t offset;
  unsigned rows;
  unsigned columns;

  bool has(int i, int j) const { return ((rows >> i) & (columns >> j) & 1U) != 0; }
};

template <int Side>
unsigned inside(int64_t first, int64_t size) {
  const auto below = [first](int64_t end) { return (1U << (end < first ? 0 : lesser(end - first, Side))) - 1; };
  return below(size) & ~below(0);
}

/// Calls `visit(tile, square, is_whole)` for squares of `Side` pixels that lie `Step` apart.
template <int Side, int Step, class F>
[[gnu::always_inline]] inline void for_each_square(const TiledImages& t, int64_t first, int64_t count, F visit) {
  constexpr unsigned kAll = (1U << Side) - 1;
  int64_t across = first % t.across;
  int64_t down = first / t.across % t.down;
  int64_t image = first / t.across / t.down;
  for (int64_t tile = 0; tile < count; ++tile) {
    const int64_t y = (down * Step) - t.top;
    const int64_t x = (across * Step) - t.left;
    const Square square{((((image * t.height) + y) * t.width) + x) * t.channels, inside<Side>(y, t.height),
                        inside<Side>(x, t.width)};
    (square.rows & square.columns) == kAll ? visit(tile, square, std::true_type())
                                           : visit(tile, square, std::false_type());
    if (++across < t.across) continue;
    across = 0;
    if (++down < t.down) continue;
    down = 0;
    ++image;
  }
}

template <class Tiles, int Side, Line<Tiles::kPoints> (*Transform)(const Line<Side>&)>
[[gnu::flatten]] void read_tiles(const TiledImages& images, int64_t first, int64_t count, Planes planes) {
  const TiledImages t = images;
  const int64_t row = t.width * t.channels;
  for_each_square<Side, Tiles::kOutputs>(t, first, count, [&](int64_t tile, Square square, auto is_whole) {
    for (int64_t c = 0; c < t.channels; c += kLanes<float>) {
      float* to = planes.data + (tile * t.channels) + c;
      const auto load = [&](int i, int j) {
        if (!is_whole && !square.has(i, j)) return Floats{};
        return Vector<float>::load(t.data + (square.offset + c + (i * row) + (j * t.channels)));
      };
      on_both_axes<Side, Tiles::kPoints, Transform>(load, [&](int, int, Floats value) {
        Vector<float>::store(to, value);
        to += planes.stride;
      });
    }
  });
}

template <class Tiles>
[[gnu::flatten]] void write_tiles(const TiledImages& images, int64_t first, int64_t count, Planes planes) {
  const TiledImages t = images;
  const int64_t row = t.width * t.channels;
  for_each_square<Tiles::kOutputs, Tiles::kOutputs>(t, first, count, [&](int64_t tile, Square square, auto is_whole) {
    for (int64_t c = 0; c < t.channels; c += kLanes<float>) {
      const float* from = planes.data + (tile * t.channels) + c;
      const auto load = [&](int i, int j) {
        return Vector<float>::load(from + (((i * Tiles::kPoints) + j) * planes.stride));
      };
      on_both_axes<Tiles::kPoints, Tiles::kOutputs, Tiles::to_outputs>(load, [&](int i, int j, Floats value) {
        if (!is_whole && !square.has(i, j)) return;
        Vector<float>::store(t.data + (square.offset + c + (i * row) + (j * t.channels)), value);
      });
    }
  });
}

template <int From, int To, Line<To> (*Transform)(const Line<From>&)>
[[gnu::flatten]] void map_planes(Planes from, Planes to, int64_t count) {
  for (int64_t at = 0; at < count; at += kLanes<float>) {
    on_both_axes<From, To, Transform>(
        [&](int i, int j) { return Vector<float>::load(from.data + at + (((i * From) + j) * from.stride)); },
        [&](int i, int j, Floats value) { Vector<float>::store(to.data + at + (((i * To) + j) * to.stride), value); });
  }
}

template <class Tiles>
constexpr WinogradKernels kWinogradKernels = {Tiles::kOutputs,
                                              read_tiles<Tiles, Tiles::kPoints, Tiles::from_inputs>,
                                              read_tiles<Tiles, Tiles::kOutputs, Tiles::from_outputs>,
                                              write_tiles<Tiles>,
                                              map_planes<3, Tiles::kPoints, Tiles::from_taps>,
                                              map_planes<Tiles::kPoints, 3, Tiles::to_taps>};

}  // namespace

void add_winograd(VectorKernels& table) {
  table.tiles_of_two = kWinogradKernels<TilesOfTwo>;
  table.tiles_of_four = kWinogradKernels<TilesOfFour>;
}

}  // namespace cornu::cpu::CORNU_INSTRUCTION_SET
// NOLINTEND(modernize-avoid-c-arrays)
