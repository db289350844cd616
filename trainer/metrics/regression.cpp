#include <cornu/core/ops/ops.h>
#include <cornu/trainer/losses/pairing.h>
#include <cornu/trainer/losses/regression.h>
#include <cornu/trainer/metrics/regression.h>

namespace cornu::metrics {
namespace {

Tensor squared_errors(const Tensor& y_true, const Tensor& y_pred) {
  const losses::Pair pair = losses::elementwise_pair(y_true, y_pred);
  return ops::square(pair.y_pred - pair.y_true);
}

const Registration kRegressionMetrics([] {
  register_builtin<MeanSquaredError>("keras.metrics", "MeanSquaredError", {"mse", "MSE"});
  register_builtin<MeanAbsoluteError>("keras.metrics", "MeanAbsoluteError", {"mae", "MAE"});
  register_builtin<MeanAbsolutePercentageError>("keras.metrics", "MeanAbsolutePercentageError", {"mape", "MAPE"});
  register_builtin<MeanSquaredLogarithmicError>("keras.metrics", "MeanSquaredLogarithmicError", {"msle", "MSLE"});
  register_builtin<LogCoshError>("keras.metrics", "LogCoshError");
  register_builtin<RootMeanSquaredError>("keras.metrics", "RootMeanSquaredError");
});

}  // namespace

MeanSquaredError::MeanSquaredError(const Options& options)
    : MeanMetricWrapper("MeanSquaredError", options, Direction::Down, losses::mean_squared_error) {}

MeanAbsoluteError::MeanAbsoluteError(const Options& options)
    : MeanMetricWrapper("MeanAbsoluteError", options, Direction::Down, losses::mean_absolute_error) {}

MeanAbsolutePercentageError::MeanAbsolutePercentageError(const Options& options)
    : MeanMetricWrapper("MeanAbsolutePercentageError", options, Direction::Down,
                        losses::mean_absolute_percentage_error) {}

MeanSquaredLogarithmicError::MeanSquaredLogarithmicError(const Options& options)
    : MeanMetricWrapper("MeanSquaredLogarithmicError", options, Direction::Down,
                        losses::mean_squared_logarithmic_error) {}

LogCoshError::LogCoshError(const Options& options)
    : MeanMetricWrapper("LogCoshError", options, Direction::Down, losses::log_cosh) {}

RootMeanSquaredError::RootMeanSquaredError(const Options& options)
    : MeanMetricWrapper("RootMeanSquaredError", options, Direction::Down, squared_errors) {}

Tensor RootMeanSquaredError::result() const { return ops::sqrt(MeanMetricWrapper::result()); }

}  // namespace cornu::metrics
