#pragma once

#include <cornu/trainer/optimizers/optimizer.h>

namespace cornu::optimizers {

struct AdafactorOptions {
  CORNU_OPTIONS(CORNU_LEARNING_RATE_(0.001), (double, beta_2_decay, -0.8, rules::kNotPositive),
                (double, epsilon_1, 1e-30, rules::kNonNegative), (double, epsilon_2, 0.001, rules::kNonNegative),
                (double, clip_threshold, 1.0, rules::kPositive), (bool, relative_step, true), CORNU_WEIGHT_DECAY_({}),
                CORNU_OPTIMIZER_FIELDS_)
};

/// Keeps a matrix's mean squared gradient as a product of row and column means, and steps in proportion to the
/// variable's size. As in Keras, the rate is at most 1 / sqrt(step) whatever `relative_step` says.
class Adafactor : public Optimizer {
 public:
  CORNU_OPTIMIZER_CONSTRUCTORS_(Adafactor)

 protected:
  void build_slots(const Variables& variables) override;
  void update(const Tensors& gradients, const Variables& variables, const Tensor& learning_rate) override;

 private:
  Options options_;
};

}  // namespace cornu::optimizers
