#include <cornu/core/format.h>
#include <cornu/core/ops/ops.h>
#include <cornu/trainer/losses/pairing.h>
#include <cornu/trainer/metrics/f_score.h>

namespace cornu::metrics {
namespace {

const Registration kFScores([] {
  register_builtin<FBetaScore>("keras.metrics", "FBetaScore");
  register_builtin<F1Score>("keras.metrics", "F1Score");
});

}  // namespace

FBetaScore::FBetaScore(const Options& options) : FBetaScore("FBetaScore", options, options.beta) {}

F1Score::F1Score(const Options& options) : FBetaScore("F1Score", options, 1.0) {}

void FBetaScore::update_state(const Tensor& y_true, const Tensor& y_pred, const Tensor& sample_weight) {
  const auto [actual, scores] = losses::elementwise_pair(y_true, y_pred);
  if (scores.rank() != 2 || actual.shape() != scores.shape()) {
    fail("an F-score takes targets and predictions of one shape (batch, classes), got {} and {}", y_true.shape(),
         y_pred.shape());
  }
  // A row of zeros predicts no class.
  const Tensor chosen =
      threshold_ ? scores > *threshold_ : (scores >= ops::max(scores, -1, true)) & (ops::abs(scores) > 1e-9);
  const Tensor predicted = ops::cast(chosen, scores.dtype());
  Tensor terms = ops::stack({predicted * actual, predicted, actual});
  if (sample_weight.defined()) terms = terms * losses::masked_weights(scores, sample_weight, {});
  accumulate(positives_, "positives", ops::sum(terms, 1));
}

Tensor FBetaScore::result() const {
  if (!positives_.defined()) return ops::zeros({}, dtype());
  const Tensor positives = average_ == "micro" ? ops::sum(positives_, 1) : positives_.value();
  const Tensor actual = positives[2];
  const double weight = beta_ * beta_;
  Tensor score = ops::divide_no_nan((1 + weight) * positives[0], (weight * actual) + positives[1]);
  if (average_ == "macro") score = ops::mean(score);
  if (average_ == "weighted") score = ops::divide_no_nan(ops::sum(score * actual), ops::sum(actual));
  return ops::cast(score, dtype());
}

}  // namespace cornu::metrics
