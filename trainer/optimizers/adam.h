#pragma once

#include <cornu/trainer/optimizers/optimizer.h>

namespace cornu::optimizers {

/// The fields of Adam and its relatives, for CORNU_OPTIONS.
#define CORNU_ADAM_FIELDS_                                                                              \
  (double, beta_1, 0.9, ::cornu::rules::kBelowOne), (double, beta_2, 0.999, ::cornu::rules::kBelowOne), \
      (double, epsilon, 1e-7, ::cornu::rules::kNonNegative)

struct AdamOptions {
  CORNU_OPTIONS(CORNU_LEARNING_RATE_(0.001), CORNU_ADAM_FIELDS_, (bool, amsgrad, false), CORNU_WEIGHT_DECAY_({}),
                CORNU_OPTIMIZER_FIELDS_)
};

/// Steps by moving means of each gradient and of its square, corrected for their start at zero.
class Adam : public Optimizer {
 public:
  CORNU_OPTIMIZER_CONSTRUCTORS_(Adam)

 protected:
  template <class O>
  Adam(std::string_view owner, const O& options)
      : Optimizer(owner, options),
        beta_1_(options.beta_1),
        beta_2_(options.beta_2),
        epsilon_(options.epsilon),
        amsgrad_(options.amsgrad) {}

  void build_slots(const Variables& variables) override;
  void update(const Tensors& gradients, const Variables& variables, const Tensor& learning_rate) override;

 private:
  double beta_1_;
  double beta_2_;
  double epsilon_;
  bool amsgrad_;
};

struct AdamWOptions {
  CORNU_OPTIONS(CORNU_LEARNING_RATE_(0.001), (double, weight_decay, 0.004, rules::kNonNegative), CORNU_ADAM_FIELDS_,
                (bool, amsgrad, false), CORNU_OPTIMIZER_FIELDS_)
};

/// Adam with weight decay by default.
class AdamW : public Adam {
 public:
  CORNU_OPTIMIZER_CONSTRUCTORS_(AdamW)
};

}  // namespace cornu::optimizers
