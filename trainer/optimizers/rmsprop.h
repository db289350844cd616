#pragma once

#include <cornu/trainer/optimizers/optimizer.h>

namespace cornu::optimizers {

struct RMSpropOptions {
  CORNU_OPTIONS(CORNU_LEARNING_RATE_(0.001), (double, rho, 0.9, rules::kUnitInterval),
                (double, momentum, 0.0, rules::kUnitInterval), (double, epsilon, 1e-7, rules::kNonNegative),
                (bool, centered, false), CORNU_WEIGHT_DECAY_({}), CORNU_OPTIMIZER_FIELDS_)
};

/// Divides each gradient by the root of a moving mean of its square, or if `centered` of its variance.
class RMSprop : public Optimizer {
 public:
  CORNU_OPTIMIZER_CONSTRUCTORS_(RMSprop)

 protected:
  void build_slots(const Variables& variables) override;
  void update(const Tensors& gradients, const Variables& variables, const Tensor& learning_rate) override;

 private:
  Options options_;
};

}  // namespace cornu::optimizers
