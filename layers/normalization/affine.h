#pragma once
// The axes, the scale and the offset that the normalization layers share.

#include <cornu/core/ops/axes.h>
#include <cornu/layers/arguments.h>

namespace cornu::detail {

/// How `gamma` is made, from a layer's options.
template <class Options>
WeightOptions gamma_of(const Options& options) {
  return {.initializer = options.gamma_initializer,
          .regularizer = options.gamma_regularizer,
          .constraint = options.gamma_constraint};
}

/// How `beta` is made.
template <class Options>
WeightOptions beta_of(const Options& options) {
  return {.initializer = options.beta_initializer,
          .regularizer = options.beta_regularizer,
          .constraint = options.beta_constraint};
}

/// Throws unless the argument `axis` names at least one.
void require_axes(std::string_view owner, const Axes& axis);
/// The sizes of these axes of an input. An unknown one is an error.
Ints known_sizes(const Shape& input, const Ints& axes);
/// Inputs with that one's sizes on these axes.
InputSpec same_sizes(const Shape& input, const Ints& axes);

/// The value of a weight that a layer may lack, or an undefined tensor.
inline Tensor value_if_any(const Variable& weight) { return weight.defined() ? weight.value() : Tensor(); }

}  // namespace cornu::detail
