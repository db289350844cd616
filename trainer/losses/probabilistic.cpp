#include <cornu/core/ops/ops.h>
#include <cornu/trainer/losses/pairing.h>
#include <cornu/trainer/losses/probabilistic.h>

namespace cornu::losses {
namespace {

const Registration kProbabilisticLosses([] {
  register_builtin<KLDivergence>("keras.losses", "KLDivergence", {"kld", "KLD"});
  register_builtin<Poisson>("keras.losses", "Poisson");
});

}  // namespace

Tensor kl_divergence(const Tensor& y_true, const Tensor& y_pred) {
  const Pair pair = elementwise_pair(y_true, y_pred);
  const Tensor target = ops::clip(pair.y_true, kEpsilon, 1.0);
  return ops::sum(target * ops::log(target / ops::clip(pair.y_pred, kEpsilon, 1.0)), -1);
}

Tensor poisson(const Tensor& y_true, const Tensor& y_pred) {
  return mean_over_last_axis(
      y_true, y_pred, [](const Pair& pair) { return pair.y_pred - (pair.y_true * ops::log(pair.y_pred + kEpsilon)); });
}

KLDivergence::KLDivergence(const Options& options) : LossFunctionWrapper("KLDivergence", options, kl_divergence) {}

Poisson::Poisson(const Options& options) : LossFunctionWrapper("Poisson", options, poisson) {}

}  // namespace cornu::losses
