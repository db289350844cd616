#pragma once
// Keras's constraints. A norm is the Euclidean one along `axis`: with 0, that of each unit of a Dense kernel.

#include <cornu/core/ops/axes.h>
#include <cornu/layers/configured.h>

namespace cornu::constraints {

using cornu::Constraint;

/// Makes negative values 0.
class NonNeg : public Constraint {
 public:
  Tensor operator()(const Tensor& weight) const override;
};

struct MaxNormOptions {
  CORNU_OPTIONS((double, max_value, 2.0, rules::kNonNegative), (Axes, axis, 0))
};

/// Scales a norm that is above `max_value` down to it.
class MaxNorm : public Configured<Constraint, MaxNormOptions> {
 public:
  explicit MaxNorm(const Options& options = {});
  Tensor operator()(const Tensor& weight) const override;
};

struct UnitNormOptions {
  CORNU_OPTIONS((Axes, axis, 0))
};

/// Scales each norm to 1.
class UnitNorm : public Configured<Constraint, UnitNormOptions> {
 public:
  explicit UnitNorm(const Options& options = {});
  Tensor operator()(const Tensor& weight) const override;
};

struct MinMaxNormOptions {
  CORNU_OPTIONS((double, min_value, 0.0, rules::kNonNegative), (double, max_value, 1.0, rules::kNonNegative),
                (double, rate, 1.0, rules::kUnitInterval), (Axes, axis, 0))
};

/// Moves each norm by the fraction `rate` of its way into [min_value, max_value].
class MinMaxNorm : public Configured<Constraint, MinMaxNormOptions> {
 public:
  explicit MinMaxNorm(const Options& options = {});
  Tensor operator()(const Tensor& weight) const override;
};

}  // namespace cornu::constraints
