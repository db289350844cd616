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
/// 100 |y_true - y_pred| / |y_true|.
Tensor mean_absolute_percentage_error(const Tensor& y_true, const Tensor& y_pred);
/// (log(1 + y_true) - log(1 + y_pred))^2, where negative values count as 0.
Tensor mean_squared_logarithmic_error(const Tensor& y_true, const Tensor& y_pred);
/// log(cosh(y_true - y_pred)).
Tensor log_cosh(const Tensor& y_true, const Tensor& y_pred);

/// Each formula as a Loss. The first four are also "mse", "mae", "mape" and "msle".
CORNU_PLAIN_LOSS_(MeanSquaredError, "mean_squared_error");
CORNU_PLAIN_LOSS_(MeanAbsoluteError, "mean_absolute_error");
CORNU_PLAIN_LOSS_(MeanAbsolutePercentageError, "mean_absolute_percentage_error");
CORNU_PLAIN_LOSS_(MeanSquaredLogarithmicError, "mean_squared_logarithmic_error");
CORNU_PLAIN_LOSS_(LogCosh, "log_cosh");

struct HuberOptions {
  CORNU_OPTIONS((double, delta, 1.0, rules::kPositive), CORNU_LOSS_REDUCTION_, CORNU_LOSS_FIELDS_("huber_loss"))
};

/// `huber` as a Loss.
class Huber : public LossFunctionWrapper {
 public:
  using Options = HuberOptions;
  explicit Huber(const Options& options = {});
};

}  // namespace cornu::losses
