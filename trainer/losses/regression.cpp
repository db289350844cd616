#include <cornu/core/ops/ops.h>
#include <cornu/trainer/losses/pairing.h>
#include <cornu/trainer/losses/regression.h>

#include <numbers>

namespace cornu::losses {
namespace {

Tensor mean_of_errors(const Tensor& y_true, const Tensor& y_pred, FunctionRef<Tensor(const Tensor&)> formula) {
  return mean_over_last_axis(y_true, y_pred, [&](const Pair& pair) { return formula(pair.y_pred - pair.y_true); });
}

const Registration kRegressionLosses([] {
  register_builtin<MeanSquaredError>("keras.losses", "MeanSquaredError", {"mse", "MSE"});
  register_builtin<MeanAbsoluteError>("keras.losses", "MeanAbsoluteError", {"mae", "MAE"});
  register_builtin<MeanAbsolutePercentageError>("keras.losses", "MeanAbsolutePercentageError", {"mape", "MAPE"});
  register_builtin<MeanSquaredLogarithmicError>("keras.losses", "MeanSquaredLogarithmicError", {"msle", "MSLE"});
  register_builtin<LogCosh>("keras.losses", "LogCosh");
  register_builtin<Huber>("keras.losses", "Huber");
});

}  // namespace

Tensor mean_squared_error(const Tensor& y_true, const Tensor& y_pred) {
  return mean_of_errors(y_true, y_pred, [](const Tensor& error) { return ops::square(error); });
}

Tensor mean_absolute_error(const Tensor& y_true, const Tensor& y_pred) {
  return mean_of_errors(y_true, y_pred, [](const Tensor& error) { return ops::abs(error); });
}

Tensor huber(const Tensor& y_true, const Tensor& y_pred, double delta) {
  return mean_of_errors(y_true, y_pred, [&](const Tensor& error) {
    const Tensor size = ops::abs(error);
    return ops::where(size <= delta, 0.5 * ops::square(error), (delta * size) - (0.5 * delta * delta));
  });
}

Tensor mean_absolute_percentage_error(const Tensor& y_true, const Tensor& y_pred) {
  return 100.0 * mean_over_last_axis(y_true, y_pred, [](const Pair& pair) {
           return ops::abs(pair.y_true - pair.y_pred) / ops::maximum(ops::abs(pair.y_true), kEpsilon);
         });
}

Tensor mean_squared_logarithmic_error(const Tensor& y_true, const Tensor& y_pred) {
  return mean_over_last_axis(y_true, y_pred, [](const Pair& pair) {
    return ops::square(ops::log1p(ops::maximum(pair.y_pred, kEpsilon)) -
                       ops::log1p(ops::maximum(pair.y_true, kEpsilon)));
  });
}

Tensor log_cosh(const Tensor& y_true, const Tensor& y_pred) {
  return mean_of_errors(y_true, y_pred,
                        [](const Tensor& error) { return error + ops::softplus(-2.0 * error) - std::numbers::ln2; });
}

MeanAbsolutePercentageError::MeanAbsolutePercentageError(const Options& options)
    : LossFunctionWrapper("MeanAbsolutePercentageError", options, mean_absolute_percentage_error) {}

MeanSquaredLogarithmicError::MeanSquaredLogarithmicError(const Options& options)
    : LossFunctionWrapper("MeanSquaredLogarithmicError", options, mean_squared_logarithmic_error) {}

LogCosh::LogCosh(const Options& options) : LossFunctionWrapper("LogCosh", options, log_cosh) {}

MeanSquaredError::MeanSquaredError(const Options& options)
    : LossFunctionWrapper("MeanSquaredError", options, mean_squared_error) {}

MeanAbsoluteError::MeanAbsoluteError(const Options& options)
    : LossFunctionWrapper("MeanAbsoluteError", options, mean_absolute_error) {}

Huber::Huber(const Options& options)
    : LossFunctionWrapper("Huber", options, [delta = options.delta](const Tensor& y_true, const Tensor& y_pred) {
        return huber(y_true, y_pred, delta);
      }) {
  omit_from_config("delta", Options().delta);
}

}  // namespace cornu::losses
