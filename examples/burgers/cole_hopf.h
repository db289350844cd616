#pragma once

#include <cmath>
#include <numbers>

inline constexpr double kViscosity = 0.01 / std::numbers::pi;

/// The exact solution of u_t + u u_x = kViscosity u_xx from u(0, x) = -sin(pi x), by the Cole-Hopf transformation: a
/// weighted mean of the initial values around x. The trapezoidal rule converges to rounding on its smooth weights.
inline double cole_hopf(double t, double x) {
  using std::numbers::pi;
  double sum = 0;
  double total_weight = 0;
  for (int node = -256; node <= 256; ++node) {
    const double s = node / 16.0;
    const double origin = x - (s * std::sqrt(4 * kViscosity * t));
    const double weight = std::exp(-(s * s) - (std::cos(pi * origin) / (2 * pi * kViscosity)));
    sum -= weight * std::sin(pi * origin);
    total_weight += weight;
  }
  return sum / total_weight;
}
