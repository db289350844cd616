#pragma once

#include <string_view>

namespace cornu::cuda {

/// What every module starts with. It includes no header, since a machine that runs it may have no toolkit.
inline constexpr std::string_view kPrelude = R"(#define HELPER __device__ __forceinline__
using Byte = unsigned char;
using Half = unsigned short;
template <int N> struct Arguments { long long v[N]; };
template <class T, int N> struct alignas(sizeof(T) * N) Pack { T v[N]; };

// A kernel's first argument points to its gate, if it has one: a word that is not 0 when the kernel must do nothing.
HELPER bool is_closed(long long gate) { return gate != 0 && *(const long long*)gate != 0; }

// In a kernel of several pieces, their count follows, and then for each: first block << 32 | arguments << 16 | kind.
HELPER long long find_piece(const long long* a, unsigned block) {
  int low = 0;
  for (int high = (int)a[1]; high - low > 1;) {
    const int middle = (low + high) / 2;
    if ((unsigned)(a[2 + middle] >> 32) <= block) low = middle; else high = middle;
  }
  return a[2 + low];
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

HELPER long long* cells() {
  __shared__ long long all[256];
  return all;
}

// Joins the values of PARTS threads that lie STEP apart, in a fixed order, and gives the result to the first of them.
// The whole block must call it. If they span more than a warp, they span the block.
template <int PARTS, int STEP, class T, class Join> HELPER T combine(T value, Join join) {
#pragma unroll
  for (int mask = STEP; mask < 32 && mask < PARTS * STEP; mask *= 2) {
    value = join(value, (T)__shfl_xor_sync(0xffffffffu, +value, mask));
  }
  if constexpr (PARTS > 1 && PARTS * STEP > 32) {
    constexpr int APART = STEP > 32 ? STEP : 32;
    T* shared = (T*)cells();
    shared[threadIdx.x] = value;
    __syncthreads();
    if (threadIdx.x < STEP) {
      for (int other = APART; other < 256; other += APART) value = join(value, shared[threadIdx.x + other]);
    }
    __syncthreads();
  }
  return value;
}
)";

}  // namespace cornu::cuda
