#pragma once
// Float32 functions and random bits as straight-line arithmetic, with no branch or table, so that they vectorise.
// They are written once, for any M that supplies the arithmetic: plain numbers, or a code generator's values.
//
// M has the types Real (float32) and Bits (uint32), with the usual operators, and these functions:
//   choose(condition, a, b), fma(a, b, c), bits(Real), real(Bits).
// Each function is within a few units in the last place, and keeps NaN.

#include <cstdint>
#include <limits>

namespace cornu::kernel {

template <class M>
struct Formulas {
  using Real = typename M::Real;
  using Bits = typename M::Bits;

  [[gnu::always_inline]] static Real exp(Real x) {
    const Reduced r = reduce(clamp(x, -104.0F, 89.0F));
    // 2^n in two halves, since near both ends it is not a float32 itself.
    const Bits half = r.biased >> 1U;
    return (r.excess + 1.0F) * power(half) * power(r.biased - half);
  }

  [[gnu::always_inline]] static Real expm1(Real x) {
    const Reduced r = reduce(clamp(x, -20.0F, 89.0F));
    const Bits half = r.biased >> 1U;
    const Real inverse = power(256U - half) * power(256U - (r.biased - half));
    return (r.excess + (1.0F - inverse)) * power(half) * power(r.biased - half);
  }

  [[gnu::always_inline]] static Real sigmoid(Real x) { return 1.0F / (1.0F + exp(0.0F - x)); }

  /// e / (e + 2) with e = expm1(2|x|), which keeps its digits near 0.
  [[gnu::always_inline]] static Real tanh(Real x) {
    const Real size = magnitude(x);
    const Reduced r = reduce(M::choose(10.0F < size, 20.0F, size + size));
    const Real scale = power(r.biased - 128U);
    const Real e = M::fma(scale, r.excess, scale - 1.0F);
    return with_sign_of(x, e / (e + 2.0F));
  }

  /// x = 2^e * m with m in [sqrt(1/2), sqrt(2)), and log(m) = 2 atanh(s) with s = (m - 1) / (m + 1).
  [[gnu::always_inline]] static Real log(Real x) {
    constexpr uint32_t kRootHalf = 0x3f3504f3U;
    const Bits shifted = M::bits(x) + (0x3f800000U - kRootHalf);
    const Real e = M::real((shifted >> 23U) | 0x4b000000U) - (8388608.0F + 127.0F);
    const Real f = M::real((shifted & 0x7fffffU) + kRootHalf) - 1.0F;
    const Real s = f / (f + 2.0F);
    const Real z = s * s;
    const Real tail = z * polynomial(z, 2.0F / 9, 2.0F / 7, 2.0F / 5, 2.0F / 3);
    const Real value = M::fma(e, kLn2High, M::fma(e, kLn2Low, M::fma(s, tail - f, f)));
    return M::choose(0.0F < x, M::choose(x < kInfinity, value, x), M::choose(x == 0.0F, -kInfinity, kNan));
  }

  /// log(u) for the rounded u = 1 + x, plus the first-order term for what the rounding lost.
  [[gnu::always_inline]] static Real log1p(Real x) {
    const Real u = 1.0F + x;
    const Real lost = (x - (u - 1.0F)) / u;
    return log(u) + M::choose(0.0F < u, M::choose(u < 1e30F, lost, 0.0F), 0.0F);
  }

  /// Least-squares fits on Chebyshev nodes: erf(x) / x in x^2 below 1, and log(erfc(x)) in x - 1 from there to 4.
  [[gnu::always_inline]] static Real erf(Real x) {
    const Real size = M::choose(4.0F < magnitude(x), 4.0F, magnitude(x));
    const Real near = size * polynomial(size * size, 7.88249704e-05F, -0.000801885497F, 0.00518931194F, -0.0268543288F,
                                        0.112835975F, -0.376126269F, 1.12837917F);
    const Reduced r = reduce(polynomial(size - 1.0F, 0.00018655171F, -0.00182963569F, 0.00989525301F, -0.0415030535F,
                                        -0.843117797F, -2.63896686F, -1.84960552F));
    const Real far = 1.0F - ((r.excess + 1.0F) * power(r.biased - 128U));
    return with_sign_of(x, M::choose(size < 1.0F, near, far));
  }

  /// Word 0 of Threefry-2x32 with 13 rounds (Salmon et al., 2011) on the counter pair (counter, 0).
  [[gnu::always_inline]] static Bits threefry(Bits key0, Bits key1, Bits counter) {
    const Bits key2 = key0 ^ key1 ^ 0x1BD11BDAU;
    Bits a = counter + key0;
    Bits b = key1;
    mix<13, 15, 26, 6>(a, b);
    a = a + key1;
    b = b + (key2 + 1U);
    mix<17, 29, 16, 24>(a, b);
    a = a + key2;
    b = b + (key0 + 2U);
    mix<13, 15, 26, 6>(a, b);
    return a + key0 + b + (key1 + 3U);  // Of the last round, only its sum reaches word 0.
  }

  /// The 16 bits of the nearest float16, with ties to even.
  [[gnu::always_inline]] static Bits to_float16(Real x) {
    // With the exponent rebased, 2^16 becomes infinity, and 1.5 * 2^16 a NaN.
    const Real size =
        M::choose(magnitude(x) < 65536.0F, magnitude(x), M::choose(0.0F < magnitude(x), 65536.0F, 98304.0F));
    const Bits normal = (M::bits(size) + 0xc8000fffU + ((M::bits(size) >> 13U) & 1U)) >> 13U;
    const Bits subnormal = M::bits(size + 0.5F) - 0x3f000000U;  // The sum rounds to a multiple of 2^-24.
    return M::bits(M::choose(size < 0x1p-14F, M::real(subnormal), M::real(normal))) | ((M::bits(x) >> 16U) & 0x8000U);
  }

  [[gnu::always_inline]] static Real from_float16(Bits half) {
    const Bits shifted = (half & 0x7fffU) << 13U;
    const Real normal = M::real(shifted + 0x38000000U);
    const Real subnormal = M::real(shifted + 0x38800000U) - 0x1p-14F;
    const Real finite = M::choose(normal < 0x1p-14F, subnormal, normal);
    return with_sign_of(M::real(half << 16U), M::choose(normal < 65536.0F, finite, M::real(shifted | 0x7f800000U)));
  }

  [[gnu::always_inline]] static Bits to_bfloat16(Real x) {
    const Bits bits = M::bits(M::choose(-1.0F < magnitude(x), x, kNan));  // Rounding could turn a NaN into a number.
    return (bits + 0x7fffU + ((bits >> 16U) & 1U)) >> 16U;
  }

  [[gnu::always_inline]] static Real from_bfloat16(Bits half) { return M::real(half << 16U); }

 private:
  static constexpr float kInfinity = std::numeric_limits<float>::infinity();
  static constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
  // ln 2, with a first part so short that its product with an exponent is exact.
  static constexpr float kLn2High = 355.0F / 512;
  static constexpr float kLn2Low = -2.12194440e-4F;

  /// exp(x) = (1 + excess) * 2^(biased - 256).
  struct Reduced {
    Real excess;
    Bits biased;
  };

  [[gnu::always_inline]] static Reduced reduce(Real x) {
    constexpr float kRounder = 12582912.0F;  // 1.5 * 2^23: adding it leaves the nearest integer in the low bits.
    const Real rounded = M::fma(x, 1.44269504F, kRounder);  // NOLINT(modernize-use-std-numbers)
    const Real n = rounded - kRounder;
    const Real r = M::fma(n, -kLn2Low, M::fma(n, -kLn2High, x));
    const Real series = polynomial(r, 1.0F / 5040, 1.0F / 720, 1.0F / 120, 1.0F / 24, 1.0F / 6, 0.5F);
    return {M::fma(r * r, series, r), M::bits(rounded) - (0x4b400000U - 256U)};
  }

  /// 2^(biased - 128).
  [[gnu::always_inline]] static Real power(Bits biased) { return M::real((biased - 1U) << 23U); }
  [[gnu::always_inline]] static Real magnitude(Real x) { return M::real(M::bits(x) & 0x7fffffffU); }
  [[gnu::always_inline]] static Real with_sign_of(Real x, Real size) {
    return M::real(M::bits(size) | (M::bits(x) & 0x80000000U));
  }
  [[gnu::always_inline]] static Real clamp(Real x, float low, float high) {
    const Real raised = M::choose(x < low, low, x);
    return M::choose(high < raised, high, raised);
  }

  /// The highest coefficient comes first.
  template <class... Rest>
  [[gnu::always_inline]] static Real polynomial(Real x, float highest, Rest... rest) {
    Real value = highest;
    ((value = M::fma(value, x, rest)), ...);
    return value;
  }

  template <uint32_t... Rotations>
  [[gnu::always_inline]] static void mix(Bits& a, Bits& b) {
    ((a = a + b, b = ((b << Rotations) | (b >> (32U - Rotations))) ^ a), ...);
  }
};

}  // namespace cornu::kernel
