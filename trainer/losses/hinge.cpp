#include <cornu/core/ops/ops.h>
#include <cornu/trainer/losses/hinge.h>
#include <cornu/trainer/losses/pairing.h>

namespace cornu::losses {
namespace {

const Registration kHingeLosses([] {
  register_builtin<Hinge>("keras.losses", "Hinge");
  register_builtin<SquaredHinge>("keras.losses", "SquaredHinge");
  register_builtin<CategoricalHinge>("keras.losses", "CategoricalHinge");
});

Tensor margin_shortfall(const Pair& pair) {
  const Tensor binary = ops::all(ops::equal(pair.y_true, 0.0) | ops::equal(pair.y_true, 1.0));
  const Tensor signs = ops::where(binary, (2.0 * pair.y_true) - 1.0, pair.y_true);
  return ops::maximum(1.0 - (signs * pair.y_pred), 0.0);
}

}  // namespace

Tensor hinge(const Tensor& y_true, const Tensor& y_pred) {
  return mean_over_last_axis(y_true, y_pred, [](const Pair& pair) { return margin_shortfall(pair); });
}

Tensor squared_hinge(const Tensor& y_true, const Tensor& y_pred) {
  return mean_over_last_axis(y_true, y_pred, [](const Pair& pair) { return ops::square(margin_shortfall(pair)); });
}

Tensor categorical_hinge(const Tensor& y_true, const Tensor& y_pred) {
  const Pair pair = elementwise_pair(y_true, y_pred);
  const Tensor right = ops::sum(pair.y_true * pair.y_pred, -1);
  const Tensor wrong = ops::max((1.0 - pair.y_true) * pair.y_pred, -1);
  return ops::maximum(wrong - right + 1.0, 0.0);
}

Hinge::Hinge(const Options& options) : LossFunctionWrapper("Hinge", options, hinge) {}

SquaredHinge::SquaredHinge(const Options& options) : LossFunctionWrapper("SquaredHinge", options, squared_hinge) {}

CategoricalHinge::CategoricalHinge(const Options& options)
    : LossFunctionWrapper("CategoricalHinge", options, categorical_hinge) {}

}  // namespace cornu::losses
