#include <cornu/core/ops/ops.h>
#include <cornu/trainer/losses/overlap.h>
#include <cornu/trainer/losses/pairing.h>

namespace cornu::losses {
namespace {

const Registration kOverlapLosses([] {
  register_builtin<Dice>("keras.losses", "Dice");
  register_builtin<Tversky>("keras.losses", "Tversky");
});

}  // namespace

Tensor dice(const Tensor& y_true, const Tensor& y_pred, const Axes& axis) {
  const auto [target, p] = elementwise_pair(y_true, y_pred);
  return 1.0 - (2.0 * ops::sum(target * p, axis) / (ops::sum(target + p, axis) + kEpsilon));
}

Tensor tversky(const Tensor& y_true, const Tensor& y_pred, double alpha, double beta, const Axes& axis) {
  const auto [target, p] = elementwise_pair(y_true, y_pred);
  const Tensor hits = ops::sum(target * p, axis);
  const Tensor errors = ops::sum((alpha * target * (1.0 - p)) + (beta * (1.0 - target) * p), axis);
  return 1.0 - (hits / (hits + errors + kEpsilon));
}

Dice::Dice(const Options& options)
    : LossFunctionWrapper("Dice", options, [options](const Tensor& y_true, const Tensor& y_pred) {
        return dice(y_true, y_pred, options.axis);
      }) {}

Tversky::Tversky(const Options& options)
    : LossFunctionWrapper("Tversky", options, [options](const Tensor& y_true, const Tensor& y_pred) {
        return tversky(y_true, y_pred, options.alpha, options.beta, options.axis);
      }) {}

}  // namespace cornu::losses
