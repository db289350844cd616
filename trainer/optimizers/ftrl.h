#pragma once

#include <cornu/trainer/optimizers/optimizer.h>

namespace cornu::optimizers {

struct FtrlOptions {
  CORNU_OPTIONS(CORNU_LEARNING_RATE_(0.001), (double, learning_rate_power, -0.5, rules::kNotPositive),
                (double, initial_accumulator_value, 0.1, rules::kNonNegative),
                (double, l1_regularization_strength, 0.0, rules::kNonNegative),
                (double, l2_regularization_strength, 0.0, rules::kNonNegative),
                (double, l2_shrinkage_regularization_strength, 0.0, rules::kNonNegative),
                (double, beta, 0.0, rules::kNonNegative), CORNU_WEIGHT_DECAY_({}), CORNU_OPTIMIZER_FIELDS_)
};

/// Follow the regularized leader: each weight is solved afresh from sums over all steps, and L1 makes some exactly 0.
class Ftrl : public Optimizer {
 public:
  CORNU_OPTIMIZER_CONSTRUCTORS_(Ftrl)

 protected:
  void build_slots(const Variables& variables) override;
  void update(const Tensors& gradients, const Variables& variables, const Tensor& learning_rate) override;

 private:
  Options options_;
};

}  // namespace cornu::optimizers
