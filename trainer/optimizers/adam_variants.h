#pragma once
// Optimizers that keep the moving means of Adam, and step by them in another way.

#include <cornu/trainer/optimizers/adam.h>

namespace cornu::optimizers {

struct AdamaxOptions {
  CORNU_OPTIONS(CORNU_LEARNING_RATE(0.001), CORNU_ADAM_FIELDS, CORNU_WEIGHT_DECAY({}), CORNU_OPTIMIZER_FIELDS)
};

/// Divides by a decaying maximum of each gradient's size, in place of the root of its mean square.
class Adamax : public Optimizer {
 public:
  CORNU_OPTIMIZER_CONSTRUCTORS(Adamax)

 protected:
  void build_slots(const Variables& variables) override;
  void update(const Tensors& gradients, const Variables& variables, const Tensor& learning_rate) override;

 private:
  Options options_;
};

struct NadamOptions {
  CORNU_OPTIONS(CORNU_LEARNING_RATE(0.001), CORNU_ADAM_FIELDS, CORNU_WEIGHT_DECAY({}), CORNU_OPTIMIZER_FIELDS)
};

/// Adam with Nesterov momentum, which starts at about half of `beta_1` and rises to it.
class Nadam : public Optimizer {
 public:
  CORNU_OPTIMIZER_CONSTRUCTORS(Nadam)

 protected:
  void build_slots(const Variables& variables) override;
  void update(const Tensors& gradients, const Variables& variables, const Tensor& learning_rate) override;

 private:
  Options options_;
  /// Of the momenta of all steps so far.
  Variable product_;
};

struct LambOptions {
  CORNU_OPTIONS(CORNU_LEARNING_RATE(0.001), CORNU_ADAM_FIELDS, CORNU_WEIGHT_DECAY({}), CORNU_OPTIMIZER_FIELDS)
};

/// Adam's step, scaled for each variable to a norm of the learning rate times the variable's own.
class Lamb : public Optimizer {
 public:
  CORNU_OPTIMIZER_CONSTRUCTORS(Lamb)

 protected:
  void build_slots(const Variables& variables) override;
  void update(const Tensors& gradients, const Variables& variables, const Tensor& learning_rate) override;

 private:
  Options options_;
};

}  // namespace cornu::optimizers
