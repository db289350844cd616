#pragma once

#include <string_view>

namespace cornu::cuda {

/// What every module starts with. It includes no header, since a machine that runs it may have no toolkit.
inline constexpr std::string_view kPrelude = R"(#define HELPER __device__ __forceinline__
using Byte = unsigned char;
using Half = unsigned short;
template <int N> struct Arguments { long long v[N]; };
template <class T, int N> struct alignas(sizeof(T) * N) Pack { T v[N]; };

template <class T> HELPER T* global(long long address) {
#ifdef __CUDA_ARCH__
  __builtin_assume(__isGlobal((const void*)address));
#endif
  return (T*)address;
}

// From Hopper on, a kernel may start before the last has ended, which hides the time of its launch. It calls this
// before it touches memory, and so lets the next one start.
HELPER void await_last_kernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;\ngriddepcontrol.launch_dependents;" ::: "memory");
#endif
}

// A kernel of several pieces is given their count, and then for each: first block << 32 | arguments << 16 | kind.
HELPER long long find_piece(const long long* a, unsigned block) {
  int low = 0;
  for (int high = (int)a[0]; high - low > 1;) {
    const int middle = (low + high) / 2;
    if ((unsigned)(a[1 + middle] >> 32) <= block) low = middle; else high = middle;
  }
  return a[1 + low];
}

// Integers wrap around.
template <class T> struct Wrapping { using Type = T; };
template <> struct Wrapping<int> { using Type = unsigned; };
template <> struct Wrapping<long long> { using Type = unsigned long long; };
template <class T, class W = typename Wrapping<T>::Type> HELPER T plus(T a, T b) { return (T)((W)a + (W)b); }
template <class T, class W = typename Wrapping<T>::Type> HELPER T minus(T a, T b) { return (T)((W)a - (W)b); }
template <class T, class W = typename Wrapping<T>::Type> HELPER T times(T a, T b) { return (T)((W)a * (W)b); }
template <class T> HELPER T quotient(T a, T b) {
  if (b == 0) return 0;
  if ((long long)b == -1) return minus((T)0, a);
  return (T)(a / b - (a % b != 0 && ((long long)a < 0) != ((long long)b < 0)));
}
template <class To, class From> HELPER To saturate(From x, To low, To high) {
  return x != x ? (To)0 : x <= (From)low ? low : x >= (From)high ? high : (To)x;
}
template <class T> HELPER T greater(T a, T b) { return a > b || a != a ? a : b; }
template <class T> HELPER T lesser(T a, T b) { return a < b || a != a ? a : b; }

HELPER int threefry(unsigned key0, unsigned key1, unsigned counter) {
  const unsigned key2 = key0 ^ key1 ^ 0x1BD11BDAu;
  unsigned a = counter + key0, b = key1;
#define MIX(r) a += b; b = (b << r | b >> (32 - r)) ^ a;
  MIX(13) MIX(15) MIX(26) MIX(6) a += key1; b += key2 + 1;
  MIX(17) MIX(29) MIX(16) MIX(24) a += key2; b += key0 + 2;
  MIX(13) MIX(15) MIX(26) MIX(6) a += key0; b += key1 + 3;
  return (int)(a + b);
}

// As in core/kernel/formulas.h.
HELPER Half to_float16(float x) {
  const float size = x != x ? 98304.0f : lesser(fabsf(x), 65536.0f);
  const unsigned bits = __float_as_uint(size);
  const unsigned rounded =
      size < 6.103515625e-5f ? __float_as_uint(size + 0.5f) - 0x3f000000u : (bits + 0xc8000fffu + (bits >> 13 & 1)) >> 13;
  return (Half)(rounded | (__float_as_uint(x) >> 16 & 0x8000u));
}
HELPER float from_float16(unsigned half) {
  const unsigned shifted = (half & 0x7fffu) << 13;
  const unsigned size = shifted < 0x800000u ? __float_as_uint(__uint_as_float(shifted + 0x38800000u) - 6.103515625e-5f)
                        : shifted < 0xf800000u ? shifted + 0x38000000u : shifted | 0x7f800000u;
  return __uint_as_float(size | (half & 0x8000u) << 16);
}
HELPER Half to_bfloat16(float x) {
  const unsigned bits = __float_as_uint(x);
  return (Half)(x != x ? 0x7fc0u : (bits + 0x7fffu + (bits >> 16 & 1)) >> 16);
}
HELPER float from_bfloat16(unsigned half) { return __uint_as_float(half << 16); }

// Shared memory for all pieces of a kernel. Each ends its use of it with a barrier.
template <int BYTES> HELPER void* cells() {
  __shared__ Pack<double, 4> all[BYTES / 32];
  return all;
}

// Joins the values of PARTS threads that lie STEP apart, in a fixed order, and gives the results to the first of them.
// The whole block must call it. If they span more than a warp, they span the block.
template <int PARTS, int STEP, class T, int N, class Join> HELPER void combine(T (&values)[N], Join join) {
#pragma unroll
  for (int mask = STEP; mask < 32 && mask < PARTS * STEP; mask *= 2) {
#pragma unroll
    for (int i = 0; i < N; ++i) values[i] = join(values[i], (T)__shfl_xor_sync(0xffffffffu, +values[i], mask));
  }
  if constexpr (PARTS > 1 && PARTS * STEP > 32) {
    constexpr int APART = STEP > 32 ? STEP : 32;
    T* shared = (T*)cells<8192>() + threadIdx.x;
    if (threadIdx.x % APART < STEP) {
#pragma unroll
      for (int i = 0; i < N; ++i) shared[i * 256] = values[i];
    }
    __syncthreads();
    if (threadIdx.x < STEP) {
#pragma unroll
      for (int other = APART; other < 256; other += APART) {
#pragma unroll
        for (int i = 0; i < N; ++i) values[i] = join(values[i], shared[i * 256 + other]);
      }
    }
    __syncthreads();
  }
}

// A position in an array and, for images, in space.
template <class Index> struct Spots {
  Index at, p0, p1, p2;
  HELPER Spots operator+(Spots other) const { return {at + other.at, p0 + other.p0, p1 + other.p1, p2 + other.p2}; }
  HELPER bool lies_in(Index n0, Index n1, Index n2) const {
    using Size = typename Wrapping<Index>::Type;
    return ((Size)p0 < (Size)n0) & ((Size)p1 < (Size)n1) & ((Size)p2 < (Size)n2);
  }
};

// Reads DEPTH terms of some lines of a product's operand: singly, or four at a time along the terms (1) or lines (2).
template <int RUN, class T, int LINES, int DEPTH, class Spot, class Term, class Test>
HELPER void fetch(T (&to)[LINES][DEPTH], const T* from, const Spot (&lines)[LINES], Term term, Test is_inside) {
#pragma unroll
  for (int t = 0; t < DEPTH; t += RUN == 1 ? 4 : 1) {
    const Spot step = term(t);
#pragma unroll
    for (int i = 0; i < LINES; i += RUN == 2 ? 4 : 1) {
      const Spot spot = lines[i] + step;
      if constexpr (RUN == 0) {
        to[i][t] = is_inside(spot) ? from[spot.at] : (T)0;
      } else {
        Pack<T, 4> four = {};
        if (is_inside(spot)) four = *(const Pack<T, 4>*)(from + spot.at);
#pragma unroll
        for (int j = 0; j < 4; ++j) (RUN == 1 ? to[i][j] : to[i + j][t]) = four.v[j];
      }
    }
  }
}

template <class T, int HEIGHT, int WIDTH, int DEPTH>
HELPER void multiply_add(Pack<T, 4>* sums, const T (&x)[HEIGHT][DEPTH], const T (&y)[WIDTH][DEPTH]) {
#pragma unroll
  for (int t = 0; t < DEPTH; ++t) {
#pragma unroll
    for (int i = 0; i < HEIGHT * WIDTH; ++i) {
      T& sum = sums[i / 4].v[i % 4];
      sum = fma(x[i / WIDTH][t], y[i % WIDTH][t], sum);
    }
  }
}

// A block's copy of TERMS terms of LINES lines, on its way through registers to shared memory. RUN is as for `fetch`.
template <int RUN, int LINES, int TERMS, class T, class Spot> struct Stage {
  static constexpr int WIDE = RUN == 0 ? 1 : 4, UNITS = LINES * TERMS / WIDE, COUNT = (UNITS + 255) / 256;
  static constexpr int ROW = LINES + 4, NEAR = TERMS < 16 ? TERMS / 4 : 4;
  Spot lines[COUNT];
  Pack<T, WIDE> held[COUNT];

  static HELPER int line_of(unsigned unit) { return RUN == 1 ? unit / NEAR % LINES : unit % (LINES / WIDE) * WIDE; }
  static HELPER int term_of(unsigned unit) {
    return RUN == 1 ? (unit / (NEAR * LINES) * NEAR + unit % NEAR) * 4 : unit / (LINES / WIDE);
  }
  template <class Line> HELPER Stage(Line line) {
#pragma unroll
    for (int i = 0; i < COUNT; ++i) lines[i] = line(line_of(threadIdx.x + i * 256));
  }
  template <class Has, class Term, class Test> HELPER void load(const T* from, Has has, Term term, Test is_inside) {
#pragma unroll
    for (int i = 0; i < COUNT; ++i) {
      const int t = term_of(threadIdx.x + i * 256);
      const Spot spot = lines[i] + term(t);
      held[i] = {};
      if ((UNITS >= 256 || threadIdx.x < UNITS) & has(t) & is_inside(spot)) held[i] = *(const Pack<T, WIDE>*)(from + spot.at);
    }
  }
  HELPER void store(T* shared) const {
    if (UNITS < 256 && threadIdx.x >= UNITS) return;
#pragma unroll
    for (int i = 0; i < COUNT; ++i) {
      T* const to = shared + term_of(threadIdx.x + i * 256) * ROW + line_of(threadIdx.x + i * 256);
      if constexpr (RUN == 1) {
#pragma unroll
        for (int j = 0; j < 4; ++j) to[j * ROW] = held[i].v[j];
      } else {
        *(Pack<T, WIDE>*)to = held[i];
      }
    }
  }
  // One term of a thread's lines, which come in fours that are APART.
  template <int APART, int N> static HELPER void read(T (&to)[N][1], const T* shared, int term, int first) {
#pragma unroll
    for (int i = 0; i < N; i += 4) {
      const Pack<T, 4> four = *(const Pack<T, 4>*)(shared + term * ROW + first * 4 + i * APART);
#pragma unroll
      for (int j = 0; j < 4; ++j) to[i + j][0] = four.v[j];
    }
  }
};

// Adds up the packs of the PARTS threads that have the same seat, in a fixed order, and calls store(seat, index, sum)
// for each. The whole block must call it.
template <int PARTS, class T, int PACKS, class Store>
HELPER void add_parts(const Pack<T, 4> (&packs)[PACKS], int seat, int part, Store store) {
  constexpr int SEATS = 256 / PARTS, FIT = 16 / sizeof(T) < PACKS ? 16 / sizeof(T) : PACKS;
  // So many threads share the terms of a sum, and end with shuffles.
  constexpr int TEAM = SEATS * FIT >= 256 ? 1 : 256 / (SEATS * FIT) < 32 ? 256 / (SEATS * FIT) : 32;
  constexpr int ROW = 256 + (PARTS > 1 ? SEATS % 8 : 0);
#pragma unroll
  for (int first = 0; first < PACKS; first += FIT) {
    if constexpr (PARTS == 1) {
#pragma unroll
      for (int i = first; i < first + FIT; ++i) store(seat, i, packs[i]);
    } else {
      Pack<T, 4>* shared = (Pack<T, 4>*)cells<34816>();
#pragma unroll
      for (int i = 0; i < FIT; ++i) shared[i * ROW + part * SEATS + seat] = packs[first + i];
      __syncthreads();
#pragma unroll
      for (int turn = 0; turn < SEATS * FIT * TEAM; turn += 256) {
        constexpr int SUMS = 32 / TEAM;
        const int thread = turn + threadIdx.x, which = thread / 32 * SUMS + thread % SUMS, member = thread % 32 / SUMS;
        if (which >= SEATS * FIT) break;
        Pack<T, 4> sum = {};
#pragma unroll
        for (int other = 0; other < PARTS; other += TEAM) {
          const Pack<T, 4> term = shared[which / SEATS * ROW + (other + member) * SEATS + which % SEATS];
#pragma unroll
          for (int j = 0; j < 4; ++j) sum.v[j] += term.v[j];
        }
        combine<TEAM, SUMS>(sum.v, [](T x, T y) { return x + y; });
        if (member == 0) store(which % SEATS, first + which / SEATS, sum);
      }
      __syncthreads();
    }
  }
}
)";

}  // namespace cornu::cuda
