#pragma once

#include <cornu/trainer/optimizers/optimizer.h>

namespace cornu::optimizers {

struct ScheduleFreeAdamWOptions {
  CORNU_OPTIONS(CORNU_LEARNING_RATE_(0.0025), (double, beta_1, 0.9, rules::kAboveZeroToOne),
                (double, beta_2, 0.999, rules::kBelowOne), (double, epsilon, 1e-8, rules::kNonNegative),
                (int64_t, warmup_steps, 0, rules::kNonNegative), CORNU_WEIGHT_DECAY_({}), CORNU_OPTIMIZER_FIELDS_)
};

/// Takes steps as RMSprop does, and needs no decay of its rate: the variable is a blend of where they lead and, by the
/// share `beta_1`, the mean of all such points so far.
class ScheduleFreeAdamW : public Optimizer {
 public:
  CORNU_OPTIMIZER_CONSTRUCTORS_(ScheduleFreeAdamW)

 protected:
  void build_slots(const Variables& variables) override;
  void update(const Tensors& gradients, const Variables& variables, const Tensor& learning_rate) override;

 private:
  Options options_;
};

}  // namespace cornu::optimizers
