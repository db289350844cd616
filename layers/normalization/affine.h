#pragma once
// The scale and the offset that the normalization layers share.

#include <cornu/layers/weights.h>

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

/// The value of a weight that a layer may lack, or an undefined tensor.
inline Tensor value_if_any(const Variable& weight) { return weight.defined() ? weight.value() : Tensor(); }

}  // namespace cornu::detail
