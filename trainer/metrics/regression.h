#pragma once
// Metrics of the distance between targets and predictions.

#include <cornu/trainer/metrics/reduction.h>

namespace cornu::metrics {

/// The mean of (y_true - y_pred)^2: "mse".
CORNU_PLAIN_METRIC_(MeanSquaredError, "mean_squared_error");

/// The mean of |y_true - y_pred|: "mae".
CORNU_PLAIN_METRIC_(MeanAbsoluteError, "mean_absolute_error");

/// The mean of `losses::mean_absolute_percentage_error`: "mape".
CORNU_PLAIN_METRIC_(MeanAbsolutePercentageError, "mean_absolute_percentage_error");

/// The mean of `losses::mean_squared_logarithmic_error`: "msle".
CORNU_PLAIN_METRIC_(MeanSquaredLogarithmicError, "mean_squared_logarithmic_error");

/// The mean of `losses::log_cosh`.
CORNU_PLAIN_METRIC_(LogCoshError, "logcosh");

struct RootMeanSquaredErrorOptions {
  CORNU_OPTIONS(CORNU_METRIC_FIELDS_("root_mean_squared_error"))
};

/// The square root of the mean squared error over all batches.
class RootMeanSquaredError : public MeanMetricWrapper {
 public:
  using Options = RootMeanSquaredErrorOptions;
  explicit RootMeanSquaredError(const Options& options = {});

  Tensor result() const override;
};

}  // namespace cornu::metrics
