#include <cornu/core/format.h>
#include <cornu/core/ops/ops.h>
#include <cornu/layers/constraints.h>

namespace cornu::constraints {
namespace {

const Registration kConstraints([] {
  register_builtin<NonNeg>("keras.constraints", "NonNeg");
  register_builtin<MaxNorm>("keras.constraints", "MaxNorm");
  register_builtin<UnitNorm>("keras.constraints", "UnitNorm");
  register_builtin<MinMaxNorm>("keras.constraints", "MinMaxNorm");
});

/// The weight with each norm moved by the fraction `rate` of its way into [low, high].
Tensor with_norms_in(const Tensor& weight, const Axes& axis, double low, double high, double rate = 1.0) {
  constexpr double kEpsilon = 1e-7;  // Keras's; it keeps a norm of 0 from giving NaN.
  const Tensor norms = ops::sqrt(ops::sum(ops::square(weight), axis, true));
  Tensor wanted = ops::clip(norms, low, high);
  if (rate != 1.0) wanted = rate * wanted + (1.0 - rate) * norms;
  return weight * (wanted / (kEpsilon + norms));
}

}  // namespace

Tensor NonNeg::operator()(const Tensor& weight) const { return ops::relu(weight); }

MaxNorm::MaxNorm(const Options& options) : Configured("MaxNorm", options) {}
Tensor MaxNorm::operator()(const Tensor& weight) const {
  return with_norms_in(weight, options().axis, 0.0, options().max_value);
}

UnitNorm::UnitNorm(const Options& options) : Configured("UnitNorm", options) {}
Tensor UnitNorm::operator()(const Tensor& weight) const { return with_norms_in(weight, options().axis, 1.0, 1.0); }

MinMaxNorm::MinMaxNorm(const Options& options) : Configured("MinMaxNorm", options) {
  if (options.min_value > options.max_value) {
    fail("MinMaxNorm: min_value must not be above max_value, got {} and {}", options.min_value, options.max_value);
  }
}
Tensor MinMaxNorm::operator()(const Tensor& weight) const {
  return with_norms_in(weight, options().axis, options().min_value, options().max_value, options().rate);
}

}  // namespace cornu::constraints
