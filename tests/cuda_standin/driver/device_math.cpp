#include "tests/cuda_standin/driver/device_math.h"

#include <dlfcn.h>

#include <array>
#include <cmath>
#include <limits>
#include <numbers>
#include <string>

namespace cornu::standin {
namespace {

double reciprocal_root(double x) { return 1 / std::sqrt(x); }

double normal_cdf(double x) { return std::erfc(-x / std::numbers::sqrt2) / 2; }

double inverse_erf(double y) {
  const double a = std::abs(y);
  if (!(a < 1)) return a == 1 ? y * std::numeric_limits<double>::infinity() : std::numeric_limits<double>::quiet_NaN();
  // Halley's method, from a guess that is within a few percent. Near 1, erfc keeps the residual's digits.
  double x = a < 0.5 ? a / std::numbers::inv_sqrtpi / 2 : 0.92 * std::sqrt(-std::log((1 - a) * (1 + a)));
  for (int step = 0; step < 8; ++step) {
    const double residual = a < 0.5 ? std::erf(x) - a : (1 - a) - std::erfc(x);
    const double change = residual / ((2 * std::numbers::inv_sqrtpi * std::exp(-x * x)) + (x * residual));
    x -= change;
    if (std::abs(change) <= 1e-7 * x) break;
  }
  return std::copysign(x, y);
}

template <double (*kFunction)(double)>
float in_float(float x) {
  return static_cast<float>(kFunction(x));
}

struct OwnFunction {
  std::string_view name;
  double (*wide)(double);
  float (*narrow)(float);
};

constexpr std::array kOwnFunctions = {
    OwnFunction{"rsqrt", reciprocal_root, in_float<reciprocal_root>},
    OwnFunction{"normcdf", normal_cdf, in_float<normal_cdf>},
    OwnFunction{"erfinv", inverse_erf, in_float<inverse_erf>},
};

}  // namespace

Address math_symbol(std::string_view name) {
  for (const OwnFunction& function : kOwnFunctions) {
    if (name == function.name) return std::bit_cast<Address>(function.wide);
    if (name == std::string(function.name) + 'f') return std::bit_cast<Address>(function.narrow);
  }
  static void* const kLibrary = dlopen("libm.so.6", RTLD_NOW | RTLD_LOCAL);
  return address_of(dlsym(kLibrary, std::string(name).c_str()));
}

}  // namespace cornu::standin
