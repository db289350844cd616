#pragma once

#include <cornu/layers/weights.h>

namespace cornu {

/// How to make the kernel of a layer whose options have Keras's three `kernel_` arguments.
template <class Options>
WeightOptions kernel_options(const Options& options) {
  return {.initializer = options.kernel_initializer,
          .regularizer = options.kernel_regularizer,
          .constraint = options.kernel_constraint};
}

/// The same for the bias.
template <class Options>
WeightOptions bias_options(const Options& options) {
  return {.initializer = options.bias_initializer,
          .regularizer = options.bias_regularizer,
          .constraint = options.bias_constraint};
}

}  // namespace cornu
