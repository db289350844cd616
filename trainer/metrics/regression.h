#pragma once
// Metrics of the distance between targets and predictions.

#include <cornu/trainer/metrics/reduction.h>

namespace cornu::metrics {

struct MeanSquaredErrorOptions {
  CORNU_OPTIONS(CORNU_METRIC_FIELDS("mean_squared_error"))
};

/// The mean of (y_true - y_pred)^2: "mse".
class MeanSquaredError : public MeanMetricWrapper {
 public:
  using Options = MeanSquaredErrorOptions;
  explicit MeanSquaredError(const Options& options = {});
};

struct MeanAbsoluteErrorOptions {
  CORNU_OPTIONS(CORNU_METRIC_FIELDS("mean_absolute_error"))
};

/// The mean of |y_true - y_pred|: "mae".
class MeanAbsoluteError : public MeanMetricWrapper {
 public:
  using Options = MeanAbsoluteErrorOptions;
  explicit MeanAbsoluteError(const Options& options = {});
};

struct RootMeanSquaredErrorOptions {
  CORNU_OPTIONS(CORNU_METRIC_FIELDS("root_mean_squared_error"))
};

/// The square root of the mean squared error over all batches.
class RootMeanSquaredError : public MeanMetricWrapper {
 public:
  using Options = RootMeanSquaredErrorOptions;
  explicit RootMeanSquaredError(const Options& options = {});

  Tensor result() const override;
};

}  // namespace cornu::metrics
