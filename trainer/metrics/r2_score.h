#pragma once

#include <cornu/trainer/metrics/configured.h>
#include <cornu/trainer/metrics/reduction.h>

namespace cornu::metrics {

/// Without a `class_aggregation` there is a score for each column. `num_regressors` adjusts the score for that many
/// inputs, once there are more targets than that plus one.
struct R2ScoreOptions {
  CORNU_OPTIONS((std::optional<std::string>, class_aggregation, "uniform_average",
                 rules::one_of(R"("uniform_average" or "variance_weighted_average")")),
                (int64_t, num_regressors, 0, rules::kNonNegative), CORNU_METRIC_FIELDS_("r2_score"))
};

/// The share of the targets' variance that predictions of shape (batch, columns) explain.
class R2Score : public ConfiguredMetric {
 public:
  using Options = R2ScoreOptions;
  explicit R2Score(const Options& options = {});

  void update_state(const Tensor& y_true, const Tensor& y_pred, const Tensor& sample_weight = {}) override;
  Tensor result() const override;

 private:
  Options options_;
  /// For each column, the weighted sums of 1, the target, its square and the squared error.
  Variable sums_;
  Variable targets_;
};

}  // namespace cornu::metrics
