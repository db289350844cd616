#pragma once
// Optimizers that keep the moving means of Adam, and step by them in another way.

#include <cornu/trainer/optimizers/adam.h>

namespace cornu::optimizers {

struct AdamaxOptions {
  CORNU_OPTIONS(CORNU_LEARNING_RATE_(0.001), CORNU_ADAM_FIELDS_, CORNU_WEIGHT_DECAY_({}), CORNU_OPTIMIZER_FIELDS_)
};

/// Divides by a decaying maximum of each gradient's size, in place of the root of its mean square.
class Adamax : public Optimizer {
 public:
  CORNU_OPTIMIZER_CONSTRUCTORS_(Adamax)

 protected:
  void build_slots(const Variables& variables) override;
  void update(const Tensors& gradients, const Variables& variables, const Tensor& learning_rate) override;

 private:
  Options options_;
};

struct NadamOptions {
  CORNU_OPTIONS(CORNU_LEARNING_RATE_(0.001), CORNU_ADAM_FIELDS_, CORNU_WEIGHT_DECAY_({}), CORNU_OPTIMIZER_FIELDS_)
};

/// Adam with Nesterov momentum, which starts at about half of `beta_1` and rises to it.
class Nadam : public Optimizer {
 public:
  CORNU_OPTIMIZER_CONSTRUCTORS_(Nadam)

 protected:
  void build_slots(const Variables& variables) override;
  void update(const Tensors& gradients, const Variables& variables, const Tensor& learning_rate) override;

 private:
  Options options_;
  /// Of the momenta of all steps so far.
  Variable product_;
};

struct LambOptions {
  CORNU_OPTIONS(CORNU_LEARNING_RATE_(0.001), CORNU_ADAM_FIELDS_, CORNU_WEIGHT_DECAY_({}), CORNU_OPTIMIZER_FIELDS_)
};

/// Adam's step, scaled for each variable to a norm of the learning rate times the variable's own.
class Lamb : public Optimizer {
 public:
  CORNU_OPTIMIZER_CONSTRUCTORS_(Lamb)

 protected:
  void build_slots(const Variables& variables) override;
  void update(const Tensors& gradients, const Variables& variables, const Tensor& learning_rate) override;

 private:
  Options options_;
};

}  // namespace cornu::optimizers
