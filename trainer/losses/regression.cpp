#include <cornu/core/ops/ops.h>
#include <cornu/trainer/losses/pairing.h>
#include <cornu/trainer/losses/regression.h>

namespace cornu::losses {
namespace {

Tensor mean_of_errors(const Tensor& y_true, const Tensor& y_pred, FunctionRef<Tensor(const Tensor&)> formula) {
  const Pair pair = elementwise_pair(y_true, y_pred);
  Tensor values = formula(pair.y_pred - pair.y_true);
  return values.rank() == 0 ? values : ops::mean(values, -1);
}

const Registration kRegressionLosses([] {
  register_builtin<MeanSquaredError>("keras.losses", "MeanSquaredError", {"mse", "MSE"});
  register_builtin<MeanAbsoluteError>("keras.losses", "MeanAbsoluteError", {"mae", "MAE"});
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
