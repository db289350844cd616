#pragma once
// The scalar rules that several primitives share, for both wide types.

#include <cmath>
#include <cstdint>

namespace cornu::reference {

inline bool is_nan(double x) { return std::isnan(x); }
inline bool is_nan(int64_t /*x*/) { return false; }

// Unsigned arithmetic wraps around; signed overflow would be undefined.
inline int64_t plus(int64_t a, int64_t b) {
  return static_cast<int64_t>(static_cast<uint64_t>(a) + static_cast<uint64_t>(b));
}
inline int64_t minus(int64_t a, int64_t b) {
  return static_cast<int64_t>(static_cast<uint64_t>(a) - static_cast<uint64_t>(b));
}
inline int64_t times(int64_t a, int64_t b) {
  return static_cast<int64_t>(static_cast<uint64_t>(a) * static_cast<uint64_t>(b));
}
inline double plus(double a, double b) { return a + b; }
inline double minus(double a, double b) { return a - b; }
inline double times(double a, double b) { return a * b; }

/// Whether `x` takes the place of `best` in a search for the maximum: the first NaN wins, and so does the first of
/// equal values.
template <class Wide>
bool beats_max(Wide x, Wide best) {
  return !is_nan(best) && (is_nan(x) || x > best);
}
/// The same for the minimum.
template <class Wide>
bool beats_min(Wide x, Wide best) {
  return !is_nan(best) && (is_nan(x) || x < best);
}

template <class Wide>
Wide larger(Wide a, Wide b) {
  return beats_max(b, a) ? b : a;
}
template <class Wide>
Wide smaller(Wide a, Wide b) {
  return beats_min(b, a) ? b : a;
}

}  // namespace cornu::reference
