#pragma once

#include <cornu/trainer/optimizers/optimizer.h>

namespace cornu::optimizers {

struct LionOptions {
  CORNU_OPTIONS(CORNU_LEARNING_RATE_(0.001), (double, beta_1, 0.9, rules::kAboveZeroToOne),
                (double, beta_2, 0.99, rules::kUnitInterval), CORNU_WEIGHT_DECAY_({}), CORNU_OPTIMIZER_FIELDS_)
};

/// Steps by the sign of a blend of each gradient and its moving mean.
class Lion : public Optimizer {
 public:
  CORNU_OPTIMIZER_CONSTRUCTORS_(Lion)

 protected:
  void build_slots(const Variables& variables) override;
  void update(const Tensors& gradients, const Variables& variables, const Tensor& learning_rate) override;

 private:
  Options options_;
};

}  // namespace cornu::optimizers
