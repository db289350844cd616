#pragma once

#include <cornu/trainer/optimizers/optimizer.h>

namespace cornu::optimizers {

struct SGDOptions {
  CORNU_OPTIONS(CORNU_LEARNING_RATE_(0.01), (double, momentum, 0.0, rules::kUnitInterval), (bool, nesterov, false),
                CORNU_WEIGHT_DECAY_({}), CORNU_OPTIMIZER_FIELDS_)
};

/// Gradient descent, with momentum if asked for: `SGD(0.1, {.momentum = 0.9})`.
class SGD : public Optimizer {
 public:
  CORNU_OPTIMIZER_CONSTRUCTORS_(SGD)

 protected:
  void build_slots(const Variables& variables) override;
  void update(const Tensors& gradients, const Variables& variables, const Tensor& learning_rate) override;

 private:
  Options options_;
};

}  // namespace cornu::optimizers
