#pragma once
// Losses on the distance between targets and predictions. Each formula is a mean over the last axis.

#include <cornu/trainer/losses/loss.h>

namespace cornu::losses {

/// (y_true - y_pred)^2.
Tensor mean_squared_error(const Tensor& y_true, const Tensor& y_pred);
/// |y_true - y_pred|.
Tensor mean_absolute_error(const Tensor& y_true, const Tensor& y_pred);
/// Half the squared error up to `delta`, and a straight line beyond.
Tensor huber(const Tensor& y_true, const Tensor& y_pred, double delta = 1.0);

struct MeanSquaredErrorOptions {
  CORNU_OPTIONS(CORNU_LOSS_REDUCTION, CORNU_LOSS_FIELDS("mean_squared_error"))
};

/// `mean_squared_error` as a Loss: "mse".
class MeanSquaredError : public LossFunctionWrapper {
 public:
  using Options = MeanSquaredErrorOptions;
  explicit MeanSquaredError(const Options& options = {});
};

struct MeanAbsoluteErrorOptions {
  CORNU_OPTIONS(CORNU_LOSS_REDUCTION, CORNU_LOSS_FIELDS("mean_absolute_error"))
};

/// `mean_absolute_error` as a Loss: "mae".
class MeanAbsoluteError : public LossFunctionWrapper {
 public:
  using Options = MeanAbsoluteErrorOptions;
  explicit MeanAbsoluteError(const Options& options = {});
};

struct HuberOptions {
  CORNU_OPTIONS((double, delta, 1.0, rules::kPositive), CORNU_LOSS_REDUCTION, CORNU_LOSS_FIELDS("huber_loss"))
};

/// `huber` as a Loss.
class Huber : public LossFunctionWrapper {
 public:
  using Options = HuberOptions;
  explicit Huber(const Options& options = {});
};

}  // namespace cornu::losses
