#pragma once

#include <cornu/trainer/optimizers/optimizer.h>

namespace cornu::optimizers {

struct LossScaleOptimizerOptions {
  CORNU_OPTIONS((double, initial_scale, 32768.0, rules::kPositive),
                (int64_t, dynamic_growth_steps, 2000, rules::kPositive), (std::string, name, {}))
};

/// Scales the loss, so that small gradients don't underflow, and hands another optimizer the unscaled gradients. If one
/// of those is not finite, the step is skipped and the scale halves. It doubles after `dynamic_growth_steps` good steps
/// in a row.
class LossScaleOptimizer : public Optimizer {
 public:
  using Options = LossScaleOptimizerOptions;
  explicit LossScaleOptimizer(const Ref<Optimizer>& inner_optimizer, const Options& options = {});
  static LossScaleOptimizer from_config(const Config& config);
  Config get_config() const override;

  const Ref<Optimizer>& inner_optimizer() const { return inner_optimizers().front().optimizer; }
  /// The present scale.
  const Variable& dynamic_scale() const { return scale_; }

  Tensor scale_loss(const Tensor& loss) const override;
  /// These four are the inner optimizer's, which skipped steps don't reach.
  const Variable& step_counter() const override { return inner_optimizer()->step_counter(); }
  Tensor iterations() const override { return inner_optimizer()->iterations(); }
  Tensor learning_rate() const override { return inner_optimizer()->learning_rate(); }
  void set_learning_rate(double rate) override { inner_optimizer()->set_learning_rate(rate); }

 protected:
  void build_slots(const Variables& variables) override;
  void update(const Tensors& gradients, const Variables& variables, const Tensor& learning_rate) override;

 private:
  void add_scale();

  Options options_;
  Variable good_steps_;
  Variable scale_;
};

}  // namespace cornu::optimizers
