#pragma once
// What CUDA C++ has built in, for the host's compiler. It includes nothing, since every program pays for its parsing.

#include <string_view>

namespace cornu::standin {

/// A change here needs a new kImageFormat.
constexpr std::string_view kPrelude = R"prelude(
#define __global__
#define __device__
#define __host__
#define __grid_constant__
#define __launch_bounds__(...)
#define __forceinline__ inline __attribute__((always_inline))
#define __noinline__
#define __align__(n) __attribute__((aligned(n)))
#define __shared__ static

typedef unsigned long size_t;
struct uint3 { unsigned x, y, z; };
extern "C" {
extern const uint3 threadIdx, blockIdx, blockDim, gridDim;
void __syncthreads();
unsigned long long standin_shuffle(unsigned mask, unsigned long long value, int lane);
}
constexpr int warpSize = 32;

template <class F> struct StandinCall {
  static_assert(sizeof(F*) == 0, "the stand-in runs kernels that have exactly one parameter");
};
template <class A> struct StandinCall<void(A)> {
  static constexpr size_t size = sizeof(A);
  __attribute__((no_sanitize_thread)) static void invoke(void (*f)(), const void* a) { ((void (*)(A))f)(*(const A*)a); }
};
struct StandinKernel {
  const char* name;
  void (*function)();
  void (*invoke)(void (*)(), const void*);
  size_t parameter_size, max_threads;
};

#define STANDIN_SHUFFLE(T, Bits) \
  __forceinline__ T __shfl_xor_sync(unsigned mask, T v, int lanes) { \
    const unsigned long long bits = standin_shuffle(mask, __builtin_bit_cast(Bits, v), (threadIdx.x ^ lanes) & 31); \
    return __builtin_bit_cast(T, (Bits)bits); \
  }
STANDIN_SHUFFLE(int, unsigned) STANDIN_SHUFFLE(unsigned, unsigned) STANDIN_SHUFFLE(float, unsigned)
STANDIN_SHUFFLE(long long, size_t) STANDIN_SHUFFLE(unsigned long long, size_t) STANDIN_SHUFFLE(double, size_t)

#define STANDIN_MATH(name, Parameters) \
  extern "C" float name##f(Parameters(float)); \
  extern "C" double name(Parameters(double)); \
  float name(Parameters(float)) asm(#name "f");
#define STANDIN_1(T) T
#define STANDIN_2(T) T, T
#define STANDIN_UNARY(name) STANDIN_MATH(name, STANDIN_1)
#define STANDIN_BINARY(name) STANDIN_MATH(name, STANDIN_2)
STANDIN_UNARY(exp) STANDIN_UNARY(exp2) STANDIN_UNARY(exp10) STANDIN_UNARY(expm1)
STANDIN_UNARY(log) STANDIN_UNARY(log2) STANDIN_UNARY(log10) STANDIN_UNARY(log1p)
STANDIN_UNARY(sqrt) STANDIN_UNARY(rsqrt) STANDIN_UNARY(cbrt) STANDIN_BINARY(pow) STANDIN_BINARY(hypot)
STANDIN_UNARY(sin) STANDIN_UNARY(cos) STANDIN_UNARY(tan)
STANDIN_UNARY(asin) STANDIN_UNARY(acos) STANDIN_UNARY(atan) STANDIN_BINARY(atan2)
STANDIN_UNARY(sinh) STANDIN_UNARY(cosh) STANDIN_UNARY(tanh)
STANDIN_UNARY(asinh) STANDIN_UNARY(acosh) STANDIN_UNARY(atanh)
STANDIN_UNARY(erf) STANDIN_UNARY(erfc) STANDIN_UNARY(erfinv) STANDIN_UNARY(normcdf)
STANDIN_UNARY(lgamma) STANDIN_UNARY(tgamma)
STANDIN_UNARY(floor) STANDIN_UNARY(ceil) STANDIN_UNARY(trunc) STANDIN_UNARY(round)
STANDIN_UNARY(rint) STANDIN_UNARY(nearbyint) STANDIN_BINARY(fmod) STANDIN_BINARY(remainder)
STANDIN_UNARY(fabs) STANDIN_BINARY(copysign) STANDIN_BINARY(nextafter)
STANDIN_BINARY(fmin) STANDIN_BINARY(fmax)
__forceinline__ float fma(float a, float b, float c) { return __builtin_fmaf(a, b, c); }
__forceinline__ double fma(double a, double b, double c) { return __builtin_fma(a, b, c); }

#define STANDIN_FLOAT(T) \
  __forceinline__ bool isnan(T x) { return x != x; } \
  __forceinline__ bool isinf(T x) { return __builtin_isinf(x); } \
  __forceinline__ bool isfinite(T x) { return __builtin_isfinite(x); } \
  __forceinline__ bool signbit(T x) { return __builtin_signbit(x); } \
  __forceinline__ T abs(T x) { return fabs(x); } \
  __forceinline__ T min(T a, T b) { return fmin(a, b); } \
  __forceinline__ T max(T a, T b) { return fmax(a, b); }
STANDIN_FLOAT(float) STANDIN_FLOAT(double)
#define STANDIN_INTEGER(T) \
  __forceinline__ T min(T a, T b) { return a < b ? a : b; } \
  __forceinline__ T max(T a, T b) { return a < b ? b : a; }
STANDIN_INTEGER(int) STANDIN_INTEGER(unsigned) STANDIN_INTEGER(long long) STANDIN_INTEGER(unsigned long long)
__forceinline__ int abs(int x) { return x < 0 ? 0u - x : x; }
__forceinline__ long long abs(long long x) { return x < 0 ? 0ull - x : x; }
__forceinline__ long long llabs(long long x) { return abs(x); }

#define STANDIN_BITS(name, To, From) __forceinline__ To name(From x) { return __builtin_bit_cast(To, x); }
STANDIN_BITS(__int_as_float, float, int) STANDIN_BITS(__float_as_int, int, float)
STANDIN_BITS(__uint_as_float, float, unsigned) STANDIN_BITS(__float_as_uint, unsigned, float)
STANDIN_BITS(__longlong_as_double, double, long long) STANDIN_BITS(__double_as_longlong, long long, double)
__forceinline__ unsigned __umulhi(unsigned a, unsigned b) { return (unsigned long long)a * b >> 32; }
__forceinline__ unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
  return (unsigned __int128)a * b >> 64;
}
)prelude";

}  // namespace cornu::standin
