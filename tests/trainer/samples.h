#pragma once

#include <cornu/core/tensor.h>

namespace cornu::testing {

/// Two samples of three classes, for which the tests of losses and metrics hold Keras's figures.
struct Samples {
  Tensor probabilities{{0.7F, 0.2F, 0.1F, 0.1F, 0.3F, 0.6F}, {2, 3}};
  Tensor logits{{2.0F, -1.0F, 0.5F, 0.0F, 1.0F, -3.0F}, {2, 3}};
  Tensor one_hot{{1, 0, 0, 0, 1, 0}, {2, 3}};
  Tensor labels{{0, 1}, {2}};
  Tensor weights{{0.5, 2.0}, {2}};
};

}  // namespace cornu::testing
