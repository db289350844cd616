#pragma once

#include <cornu/trainer/optimizers/name_pattern.h>
#include <cornu/trainer/optimizers/optimizer.h>

namespace cornu::optimizers {

/// Each iteration is written out in the compiled step.
inline constexpr Rule kFewIterations{"from 0 to 100",
                                     [](const Config& value) { return value.as_int() >= 0 && value.as_int() <= 100; }};

struct MuonOptions {
  CORNU_OPTIONS(CORNU_LEARNING_RATE_(0.001), (double, adam_beta_1, 0.9, rules::kBelowOne),
                (double, adam_beta_2, 0.999, rules::kBelowOne),
                (std::optional<double>, adam_weight_decay, 0.004, rules::kNonNegative),
                (double, epsilon, 1e-7, rules::kNonNegative), CORNU_WEIGHT_DECAY_(0.004), CORNU_OPTIMIZER_FIELDS_,
                (std::vector<std::string>, exclude_layers, {}), (bool, exclude_embeddings, true),
                (double, muon_a, 3.4445, rules::kFinite), (double, muon_b, -4.775, rules::kFinite),
                (double, muon_c, 2.0315, rules::kFinite), (double, adam_lr_ratio, 1.0, rules::kNonNegative),
                (double, momentum, 0.95, rules::kUnitInterval), (int64_t, ns_steps, 5, kFewIterations),
                (bool, nesterov, true), (std::optional<double>, rms_rate, 0.2, rules::kPositive))
};

/// Steps each matrix by its momentum made nearly orthogonal. AdamW takes the variables of other ranks, those with
/// "embedding" in their name, and those in whose name one of the regular expressions `exclude_layers` is found.
class Muon : public Optimizer {
 public:
  CORNU_OPTIMIZER_CONSTRUCTORS_(Muon)

 protected:
  void build_slots(const Variables& variables) override;
  void update(const Tensors& gradients, const Variables& variables, const Tensor& learning_rate) override;
  std::optional<double> weight_decay_of(const Variable& variable) const override;

 private:
  bool uses_adam(const Variable& variable) const;
  Tensor orthogonalized(const Tensor& matrix) const;

  Options options_;
  std::vector<NamePattern> excluded_;
};

}  // namespace cornu::optimizers
