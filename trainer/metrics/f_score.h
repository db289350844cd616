#pragma once
// F-scores of predictions of shape (batch, classes) against targets of 0 and 1 in the same shape.

#include <cornu/trainer/metrics/configured.h>
#include <cornu/trainer/metrics/reduction.h>

namespace cornu::metrics {

/// The field `average`: without one there is a score for each class. "micro" pools the classes' counts, "macro" takes
/// the mean of their scores, and "weighted" weighs each by its number of actual positives.
#define CORNU_F_AVERAGE_ (std::optional<std::string>, average, {}, rules::one_of(R"("micro", "macro" or "weighted")"))
/// The field `threshold`: without one, each sample's highest prediction is its positive.
#define CORNU_F_THRESHOLD_ (std::optional<double>, threshold, {}, rules::kUnitInterval)

struct FBetaScoreOptions {
  CORNU_OPTIONS(CORNU_F_AVERAGE_, (double, beta, 1.0, rules::kPositive), CORNU_F_THRESHOLD_,
                CORNU_METRIC_FIELDS_("fbeta_score"))
};

/// The harmonic mean of precision and recall, in which recall weighs `beta` squared times as much.
class FBetaScore : public ConfiguredMetric {
 public:
  using Options = FBetaScoreOptions;
  explicit FBetaScore(const Options& options = {});

  void update_state(const Tensor& y_true, const Tensor& y_pred, const Tensor& sample_weight = {}) override;
  Tensor result() const override;

 protected:
  template <class O>
  FBetaScore(std::string_view owner, const O& options, double beta)
      : ConfiguredMetric(owner, options, Direction::Up),
        average_(options.average.value_or("")),
        beta_(beta),
        threshold_(options.threshold) {
    result_type(dtype());
  }

 private:
  std::string average_;
  double beta_;
  std::optional<double> threshold_;
  /// For each class its true, its predicted and its actual positives.
  Variable positives_;
};

struct F1ScoreOptions {
  CORNU_OPTIONS(CORNU_F_AVERAGE_, CORNU_F_THRESHOLD_, CORNU_METRIC_FIELDS_("f1_score"))
};

/// The same with equal weights.
class F1Score : public FBetaScore {
 public:
  using Options = F1ScoreOptions;
  explicit F1Score(const Options& options = {});
};

}  // namespace cornu::metrics
