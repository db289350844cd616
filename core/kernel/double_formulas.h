#pragma once
// Float64 functions in the manner of formulas.h, for an M whose Real is float64 and whose Bits is uint64. Those that
// are not here call the C library for each element.

#include <cstdint>

namespace cornu::kernel {

template <class M>
struct DoubleFormulas {
  using Real = typename M::Real;
  using Bits = typename M::Bits;

  /// e / (e + 2) with e = expm1(2|x|) = 2^n expm1(r) + 2^n - 1, where |r| is at most ln(2) / 2.
  [[gnu::always_inline]] static Real tanh(Real x) {
    const Real size = M::real(M::bits(x) & ~kSign);
    const Real twice = M::choose(20.0 < size, 40.0, size + size);
    const Real rounded = M::fma(twice, 1.4426950408889634, kRounder);
    const Real n = rounded - kRounder;
    const Real r = M::fma(n, -kLn2Low, M::fma(n, -kLn2High, twice));
    const Real scale = M::real((M::bits(rounded) + uint64_t{1023}) << uint64_t{52});
    const Real e = M::fma(scale, M::fma(r * r, series<2>(r, 0.5), r), scale - 1.0);
    return M::real(M::bits(e / (e + 2.0)) | (M::bits(x) & kSign));
  }

 private:
  static constexpr uint64_t kSign = uint64_t{1} << 63U;
  /// Adding it leaves the nearest integer in the low bits.
  static constexpr double kRounder = 0x1.8p52;
  // ln 2, with a first part so short that its product with an exponent is exact.
  static constexpr double kLn2High = 0x1.62e42feep-1;
  static constexpr double kLn2Low = 0x1.a39ef35793c76p-33;
  /// The next term of the series is below a tenth of the last place.
  static constexpr int kLastTerm = 13;

  /// The terms of exp(r) from r^kTerm on, divided by that power. `coefficient` is 1 / kTerm!.
  template <int kTerm>
  [[gnu::always_inline]] static Real series(Real r, double coefficient) {
    if constexpr (kTerm == kLastTerm) {
      return coefficient;
    } else {
      return M::fma(series<kTerm + 1>(r, coefficient / (kTerm + 1)), r, coefficient);
    }
  }
};

}  // namespace cornu::kernel
