#pragma once

#include <cornu/trainer/metrics/confusion.h>

namespace cornu::metrics {

/// `thresholds` take the place of `num_thresholds` even ones. With `multi_label` each column has its own curve, and
/// `label_weights` weigh their areas; without, all predictions share one, and the weights apply to each column's.
struct AUCOptions {
  CORNU_OPTIONS((int64_t, num_thresholds, 200, kBinCount),
                (std::string, curve, "ROC", rules::one_of(R"~("ROC", "PR" or "PRGAIN" (or "roc", "pr", "prgain"))~")),
                (std::string, summation_method, "interpolation",
                 rules::one_of(R"("interpolation", "minoring" or "majoring")")),
                CORNU_METRIC_FIELDS_({}), (NumberList, thresholds, {}, rules::kUnitInterval),
                (bool, multi_label, false), (std::optional<int64_t>, num_labels, {}, rules::kPositive),
                (NumberList, label_weights, {}, rules::kNonNegative), (bool, from_logits, false))
};

/// The area under the ROC curve, the curve of precision against recall, or that of their gains.
class AUC : public ConfusionMetric {
 public:
  using Options = AUCOptions;
  explicit AUC(const Options& options = {});

  void update_state(const Tensor& y_true, const Tensor& y_pred, const Tensor& sample_weight = {}) override;
  Tensor result() const override;
  Config get_config() const override;
  /// All of them, with the two beyond 0 and 1.
  const std::vector<double>& thresholds() const { return cuts().values; }

 private:
  /// The area between each two thresholds.
  Tensor strips() const;
  Tensor interpolated_strips() const;

  Options options_;
  /// Undefined if there are none.
  Tensor label_weights_;
};

}  // namespace cornu::metrics
