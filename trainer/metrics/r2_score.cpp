#include <cornu/core/format.h>
#include <cornu/core/ops/ops.h>
#include <cornu/trainer/losses/pairing.h>
#include <cornu/trainer/metrics/r2_score.h>

namespace cornu::metrics {
namespace {

const Registration kR2([] { register_builtin<R2Score>("keras.metrics", "R2Score"); });

}  // namespace

R2Score::R2Score(const Options& options) : ConfiguredMetric("R2Score", options, Direction::Up), options_(options) {
  result_type(dtype());
}

void R2Score::update_state(const Tensor& y_true, const Tensor& y_pred, const Tensor& sample_weight) {
  // The variance is a difference of large sums, which float32 would lose.
  const auto [target, prediction] = losses::elementwise_pair(y_true, ops::cast(y_pred, DType::Float64));
  if (prediction.rank() != 2 || target.shape() != prediction.shape()) {
    fail("R2Score takes targets and predictions of one shape (batch, columns), got {} and {}", y_true.shape(),
         y_pred.shape());
  }
  Tensor terms = ops::stack({ops::ones_like(target), target, ops::square(target), ops::square(target - prediction)});
  if (sample_weight.defined()) terms = terms * losses::masked_weights(target, sample_weight, {});
  accumulate(sums_, "sums", ops::sum(terms, 1));
  accumulate(targets_, "targets", Tensor::scalar(static_cast<double>(target.numel()), DType::Float64));
}

Tensor R2Score::result() const {
  if (!sums_.defined()) return ops::zeros({}, dtype());
  const Tensor sums = sums_.value();
  const Tensor variation = sums[2] - (ops::square(sums[1]) / sums[0]);
  // A constant target has a variation of 0 but for rounding. As in Keras it scores 0, or NaN if it is met exactly.
  const Tensor constant = variation <= sums[2] * 1e-14;
  Tensor score = ops::where(constant, 0.0 / sums[3], 1.0 - (sums[3] / variation));
  if (options_.class_aggregation == "uniform_average") {
    score = ops::mean(score);
  } else if (options_.class_aggregation) {
    score = ops::sum(score * variation) / ops::sum(variation);
  }
  if (options_.num_regressors > 0) {
    const Tensor freedom = targets_ - (static_cast<double>(options_.num_regressors) + 1);
    score = ops::where(freedom > 0.0, 1.0 - ((1.0 - score) * (targets_ - 1.0) / freedom), score);
  }
  return ops::cast(score, dtype());
}

}  // namespace cornu::metrics
