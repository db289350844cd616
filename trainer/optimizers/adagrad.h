#pragma once
// Optimizers that divide by the root of the sum, or the mean, of each squared gradient so far.

#include <cornu/trainer/optimizers/optimizer.h>

namespace cornu::optimizers {

struct AdagradOptions {
  CORNU_OPTIONS(CORNU_LEARNING_RATE_(0.001), (double, initial_accumulator_value, 0.1, rules::kNonNegative),
                (double, epsilon, 1e-7, rules::kNonNegative), CORNU_WEIGHT_DECAY_({}), CORNU_OPTIMIZER_FIELDS_)
};

/// Divides each gradient by the root of the sum of its squares.
class Adagrad : public Optimizer {
 public:
  CORNU_OPTIMIZER_CONSTRUCTORS_(Adagrad)

 protected:
  void build_slots(const Variables& variables) override;
  void update(const Tensors& gradients, const Variables& variables, const Tensor& learning_rate) override;

 private:
  Options options_;
};

struct AdadeltaOptions {
  CORNU_OPTIONS(CORNU_LEARNING_RATE_(0.001), (double, rho, 0.95, rules::kUnitInterval),
                (double, epsilon, 1e-7, rules::kNonNegative), CORNU_WEIGHT_DECAY_({}), CORNU_OPTIMIZER_FIELDS_)
};

/// Scales each gradient by the ratio of recent steps to recent gradients, both as root mean squares.
class Adadelta : public Optimizer {
 public:
  CORNU_OPTIMIZER_CONSTRUCTORS_(Adadelta)

 protected:
  void build_slots(const Variables& variables) override;
  void update(const Tensors& gradients, const Variables& variables, const Tensor& learning_rate) override;

 private:
  Options options_;
};

}  // namespace cornu::optimizers
