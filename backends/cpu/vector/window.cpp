// Patches and pooling. The channels are the vector's lanes.

#include <cornu/backends/cpu/vector/kernels.h>
#include <cornu/backends/cpu/vector/lanes.h>

namespace cornu::cpu::CORNU_INSTRUCTION_SET {
namespace {

using Axis = WindowShape::Axis;

/// The taps of one output position that fall inside the input, on one axis. Tap t reads `origin + t * dilation`.
struct Reach {
  int64_t origin;
  int64_t first = 0;
  int64_t end;

  Reach(const Axis& axis, int64_t position) : origin((position * axis.stride) - axis.pad), end(axis.size) {
    while (first < end && origin + (first * axis.dilation) < 0) ++first;
    while (end > first && origin + ((end - 1) * axis.dilation) >= axis.input) --end;
  }
};

/// One output position. Offsets count elements from the first image.
struct Position {
  const WindowShape& w;
  int64_t index;
  int64_t image;
  Reach z;
  Reach y;
  Reach x;

  int64_t taps() const { return w.depth.size * w.height.size * w.width.size; }
  bool is_padded() const { return (z.end - z.first) * (y.end - y.first) * (x.end - x.first) < taps(); }
  bool is_empty() const { return z.first == z.end || y.first == y.end || x.first == x.end; }
  int64_t first_tap() const {
    return is_empty() ? 0 : (((z.first * w.height.size) + y.first) * w.width.size) + x.first;
  }
  int64_t taps_in_row() const { return x.end - x.first; }

  /// Calls `visit(tap, offset)` for the first tap inside the input of each row of the window.
  template <class F>
  [[gnu::always_inline]] void for_each_row(F visit) const {
    for (int64_t i = z.first; i < z.end; ++i) {
      const int64_t plane = (image * w.depth.input) + z.origin + (i * w.depth.dilation);
      for (int64_t j = y.first; j < y.end; ++j) {
        const int64_t row = (plane * w.height.input) + y.origin + (j * w.height.dilation);
        visit((((i * w.height.size) + j) * w.width.size) + x.first,
              ((row * w.width.input) + x.origin + (x.first * w.width.dilation)) * w.channels);
      }
    }
  }
  template <class F>
  [[gnu::always_inline]] void for_each_tap(F visit) const {
    for_each_row([&](int64_t tap, int64_t offset) {
      for (int64_t k = 0; k < x.end - x.first; ++k) visit(tap + k, offset + (k * w.width.dilation * w.channels));
    });
  }
};

/// The same for a window on a line or an image that lies wholly inside. Sizes that aren't 0 are known when compiling.
template <int Height, int Width>
struct InnerPosition {
  int64_t index;
  int64_t origin;
  int64_t rows;
  int64_t columns;
  int64_t row_step;
  int64_t column_step;

  int64_t taps() const { return height() * taps_in_row(); }
  static bool is_padded() { return false; }
  static int64_t first_tap() { return 0; }
  int64_t height() const { return Height != 0 ? Height : rows; }
  int64_t taps_in_row() const { return Width != 0 ? Width : columns; }

  template <class F>
  [[gnu::always_inline]] void for_each_row(F visit) const {
    const int64_t count = height();
#pragma GCC unroll 3
    for (int64_t i = 0; i < count; ++i) visit(i * taps_in_row(), origin + (i * row_step));
  }
  template <class F>
  [[gnu::always_inline]] void for_each_tap(F visit) const {
    for_each_row([&](int64_t tap, int64_t offset) {
      const int64_t count = taps_in_row();
#pragma GCC unroll 3
      for (int64_t k = 0; k < count; ++k) visit(tap + k, offset + (k * column_step));
    });
  }
};

/// Visits `count` whole windows along a row, from `first`.
template <int Height, int Width, class F>
[[gnu::noinline, gnu::flatten]] void for_each_inner(const Position& first, int64_t count, F visit) {
  const WindowShape& w = first.w;
  const int64_t row = (((first.image * w.depth.input) + first.z.origin) * w.height.input) + first.y.origin;
  InnerPosition<Height, Width> at{
      first.index,  ((row * w.width.input) + first.x.origin) * w.channels, w.height.size,
      w.width.size, w.height.dilation * w.width.input * w.channels,        w.width.dilation * w.channels};
  for (const int64_t step = w.width.stride * w.channels; count > 0; --count, ++at.index, at.origin += step) visit(at);
}

/// `visit` is copied, and should hold copies too: what it reads through a reference is read again after each store.
template <class F>
[[gnu::always_inline]] inline void for_each_position(const WindowShape& w, int64_t images, F visit) {
  int64_t inner_end = w.width.output;
  while (inner_end > 0 && Reach(w.width, inner_end - 1).end < w.width.size) --inner_end;
  const auto is_square = [&](int64_t side) { return w.height.size == side && w.width.size == side; };
  auto* inner = is_square(3) ? for_each_inner<3, 3, F> : for_each_inner<0, 0, F>;
  if (is_square(2)) inner = for_each_inner<2, 2, F>;
  int64_t index = 0;
  for (int64_t image = 0; image < images; ++image) {
    for (int64_t i = 0; i < w.depth.output; ++i) {
      const Reach z(w.depth, i);
      for (int64_t j = 0; j < w.height.output; ++j, index += w.width.output) {
        const Reach y(w.height, j);
        for (int64_t k = 0; k < w.width.output;) {
          const Position at{w, index + k, image, z, y, Reach(w.width, k)};
          const bool is_inner = w.depth.size == 1 && !at.is_padded();
          is_inner ? inner(at, inner_end - k, visit) : visit(at);
          k = is_inner ? inner_end : k + 1;
        }
      }
    }
  }
}

/// Calls `visit(vector, channel)` on whole vectors of channels, then on fours, and then on single ones. `vector` says
/// which.
template <class T, class F>
[[gnu::always_inline]] inline void for_each_vector(int64_t channels, F visit) {
  int64_t channel = 0;
  for (; channel + kLanes<T> <= channels; channel += kLanes<T>) visit(Vector<T>(), channel);
  if constexpr (kLanes<T> > 4) {
    for (; channel + 4 <= channels; channel += 4) visit(Vector<T, 4>(), channel);
  }
  for (; channel < channels; ++channel) visit(Vector<T, 1>(), channel);
}

/// The taps that go with a vector of values, and the same in lanes as wide as the values', which can select them.
template <class T, class V>
struct Taps {
  static constexpr int64_t kCount = sizeof(typename V::Type) / sizeof(T);
  using Wide = std::conditional_t<sizeof(T) == 4, int32_t, int64_t>;
  using Stored = Vector<int32_t, kCount>;
  using Type = typename Vector<Wide, kCount>::Type;

  static Type all(int64_t tap) { return Type{} + static_cast<Wide>(tap); }
  static Type load(const std::byte* taps, int64_t at) {
    return __builtin_convertvector(Stored::load(reinterpret_cast<const int32_t*>(taps) + at), Type);
  }
  static void store(std::byte* taps, int64_t at, Type value) {
    Stored::store(reinterpret_cast<int32_t*>(taps) + at, __builtin_convertvector(value, typename Stored::Type));
  }
};

/// Whether each element of the input lies in exactly one window.
bool covers_once(const WindowShape& w) {
  const auto covers = [](const Axis& axis) {
    return axis.dilation == 1 && axis.stride == axis.size && axis.output * axis.size >= axis.input + axis.pad;
  };
  return covers(w.depth) && covers(w.height) && covers(w.width);
}

template <class T>
T* zeroed_images(const WindowShape& w, int64_t images, std::byte* memory) {
  __builtin_memset(memory, 0, images * w.depth.input * w.height.input * w.width.input * w.channels * sizeof(T));
  return reinterpret_cast<T*>(memory);
}

/// Runs are a few elements long, which is too short to be worth a call.
template <class T>
[[gnu::always_inline]] inline void copy_run(T* to, const T* from, int64_t count) {
  const auto both_ends = [&]<int64_t Lanes>(Vector<T, Lanes> v) {
    for (int64_t i = 0; i + Lanes < count; i += Lanes) v.store(to + i, v.load(from + i));
    v.store(to + count - Lanes, v.load(from + count - Lanes));
  };
  if (count >= kLanes<T>) {
    both_ends(Vector<T>());
  } else if (count >= 2) {
    both_ends(Vector<T, 2>());
  } else if (count == 1) {
    *to = *from;
  }
}

template <class T>
void patches(const WindowShape& w, int64_t images, std::byte* const* operands) {
  const int64_t channels = w.channels;
  const T* x = reinterpret_cast<const T*>(operands[0]);
  T* const all = reinterpret_cast<T*>(operands[1]);
  const bool is_dense = w.width.dilation == 1;
  for_each_position(w, images, [=](const auto& at) {
    T* patch = all + (at.index * at.taps() * channels);
    if (at.is_padded()) __builtin_memset(patch, 0, at.taps() * channels * sizeof(T));
    const int64_t run = at.taps_in_row() * channels;
    if (is_dense) {
      at.for_each_row([&](int64_t tap, int64_t offset) { copy_run(patch + (tap * channels), x + offset, run); });
    } else {
      at.for_each_tap([&](int64_t tap, int64_t offset) { copy_run(patch + (tap * channels), x + offset, channels); });
    }
  });
}

template <class T>
void fold(const WindowShape& w, int64_t images, std::byte* const* operands) {
  const int64_t channels = w.channels;
  const T* all = reinterpret_cast<const T*>(operands[0]);
  T* x = zeroed_images<T>(w, images, operands[1]);
  for_each_position(w, images, [=](const auto& at) {
    at.for_each_tap([&](int64_t tap, int64_t offset) {
      const T* from = all + (((at.index * at.taps()) + tap) * channels);
      for_each_vector<T>(
          channels, [&](auto v, int64_t c) { v.store(x + offset + c, v.load(x + offset + c) + v.load(from + c)); });
    });
  });
}

template <class T>
void max_pool(const WindowShape& w, int64_t images, std::byte* const* operands) {
  const int64_t channels = w.channels;
  const T* x = reinterpret_cast<const T*>(operands[0]);
  T* y = reinterpret_cast<T*>(operands[1]);
  std::byte* const taps = operands[2];
  for_each_position(w, images, [=](const auto& at) {
    for_each_vector<T>(channels, [&]<class V>(V v, int64_t c) {
      auto best = typename V::Type{} - static_cast<T>(__builtin_inf());
      auto where = Taps<T, V>::all(at.first_tap());
      at.for_each_tap([&](int64_t tap, int64_t offset) {
        const auto value = v.load(x + offset + c);
        const auto wins = ~(value <= best) & (best == best);  // NOLINT(misc-redundant-expression): the first NaN stays.
        best = wins ? value : best;
        where = wins ? Taps<T, V>::all(tap) : where;
      });
      v.store(y + (at.index * channels) + c, best);
      Taps<T, V>::store(taps, (at.index * channels) + c, where);
    });
  });
}

template <class T>
void unpool(const WindowShape& w, int64_t images, std::byte* const* operands) {
  const int64_t channels = w.channels;
  const T* dy = reinterpret_cast<const T*>(operands[0]);
  const std::byte* taps = operands[1];
  const bool adds = !covers_once(w);
  T* dx = adds ? zeroed_images<T>(w, images, operands[2]) : reinterpret_cast<T*>(operands[2]);
  for_each_position(w, images, [=](const auto& at) {
    for_each_vector<T>(channels, [&]<class V>(V v, int64_t c) {
      const auto value = v.load(dy + (at.index * channels) + c);
      const auto where = Taps<T, V>::load(taps, (at.index * channels) + c);
      at.for_each_tap([&](int64_t tap, int64_t offset) {
        const auto share = where == Taps<T, V>::all(tap) ? value : typename V::Type{};
        v.store(dx + offset + c, adds ? v.load(dx + offset + c) + share : share);
      });
    });
  });
}

template <class T>
void pool_select(const WindowShape& w, int64_t images, std::byte* const* operands) {
  const int64_t channels = w.channels;
  const T* x = reinterpret_cast<const T*>(operands[0]);
  const std::byte* taps = operands[1];
  T* y = reinterpret_cast<T*>(operands[2]);
  for_each_position(w, images, [=](const auto& at) {
    for_each_vector<T>(channels, [&]<class V>(V v, int64_t c) {
      const auto where = Taps<T, V>::load(taps, (at.index * channels) + c);
      typename V::Type value{};
      at.for_each_tap(
          [&](int64_t tap, int64_t offset) { value = where == Taps<T, V>::all(tap) ? v.load(x + offset + c) : value; });
      v.store(y + (at.index * channels) + c, value);
    });
  });
}

template <class T>
WindowFunction window_function(ir::Op op) {
  switch (op) {
    case ir::Op::Patches: return patches<T>;
    case ir::Op::Fold: return fold<T>;
    case ir::Op::MaxPool: return max_pool<T>;
    case ir::Op::Unpool: return unpool<T>;
    default: return pool_select<T>;
  }
}

}  // namespace

void add_windows(VectorKernels& table) {
  table.window = [](ir::Op op, DType dtype) {
    return dtype == DType::Float32 ? window_function<float>(op) : window_function<double>(op);
  };
}

}  // namespace cornu::cpu::CORNU_INSTRUCTION_SET
