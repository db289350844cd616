#pragma once
// Metrics from the counts of right and wrong answers to a question of yes or no. A target other than 0 means yes, and
// so does a prediction above the threshold. With several thresholds, the result has a value for each.

#include <cornu/trainer/metrics/configured.h>
#include <cornu/trainer/metrics/number_list.h>
#include <cornu/trainer/metrics/reduction.h>

namespace cornu::metrics {

/// For a number of thresholds or classes, each of which takes memory.
inline constexpr Rule kBinCount{"from 1 to 16777216",
                                [](const Config& value) { return value.as_int() >= 1 && value.as_int() <= 1 << 24; }};

/// Where predictions are cut into yes and no, and which of them count.
struct Cuts {
  std::vector<double> values;
  /// Whether they are evenly spaced from 0 to 1, but for a margin at the ends.
  bool even = false;
  /// Only so many of the highest predictions along the last axis can be yes.
  std::optional<int64_t> top_k = std::nullopt;
  /// Only this place of the last axis counts.
  std::optional<int64_t> class_id = std::nullopt;

  /// `count` even ones, of which the outermost lie `margin` beyond 0 and 1. A single one lies at 0.5.
  static Cuts evenly(int64_t count, double margin = 0);
};

/// Keeps the four counts at each threshold.
class ConfusionMetric : public ConfiguredMetric {
 public:
  void update_state(const Tensor& y_true, const Tensor& y_pred, const Tensor& sample_weight = {}) override;

 protected:
  /// Each is (thresholds, columns), with one column unless they are counted apart.
  struct Counts {
    Tensor true_positives;
    Tensor false_positives;
    Tensor false_negatives;
    Tensor true_negatives;

    Tensor precision() const;
    Tensor recall() const;
    Tensor specificity() const;
  };

  /// `cuts` is called once the options have been checked.
  template <class O>
  ConfusionMetric(std::string_view owner, const O& options, Direction direction, FunctionRef<Cuts()> cuts,
                  Config positional = Config::dict())
      : ConfiguredMetric(owner, options, direction, std::move(positional)), cuts_(cuts()) {
    result_type(dtype());
  }

  /// Takes in a batch whose last axis may have weights of its own, or be counted by column.
  void count(const Tensor& y_true, const Tensor& y_pred, const Tensor& sample_weight, const Tensor& label_weights,
             bool by_column);
  Counts counts() const;
  const Cuts& cuts() const { return cuts_; }
  /// A value for each threshold as the result: a scalar if there is one.
  Tensor by_threshold(const Tensor& values) const;

 private:
  Cuts cuts_;
  Variable counts_;
};

struct CountOptions {
  CORNU_OPTIONS((NumberList, thresholds, {}, rules::kUnitInterval), CORNU_METRIC_FIELDS_({}))
};

enum class Outcome : uint8_t { TruePositive, FalsePositive, FalseNegative, TrueNegative };

/// The weighted number of one kind of outcome. The threshold is 0.5 by default.
template <Outcome kOutcome>
class OutcomeCount : public ConfusionMetric {
 public:
  using Options = CountOptions;
  explicit OutcomeCount(const Options& options = {});
  Tensor result() const override;
};

using TruePositives = OutcomeCount<Outcome::TruePositive>;
using FalsePositives = OutcomeCount<Outcome::FalsePositive>;
using FalseNegatives = OutcomeCount<Outcome::FalseNegative>;
using TrueNegatives = OutcomeCount<Outcome::TrueNegative>;

/// By default the threshold is 0.5, or there is none if `top_k` is given.
struct PrecisionOptions {
  CORNU_OPTIONS((NumberList, thresholds, {}, rules::kUnitInterval),
                (std::optional<int64_t>, top_k, {}, rules::kPositive), (std::optional<int64_t>, class_id, {}),
                CORNU_METRIC_FIELDS_({}))
};

/// The share of predicted positives that are right.
class Precision : public ConfusionMetric {
 public:
  using Options = PrecisionOptions;
  explicit Precision(const Options& options = {});
  Tensor result() const override;
};

/// The share of actual positives that are found.
class Recall : public ConfusionMetric {
 public:
  using Options = PrecisionOptions;
  explicit Recall(const Options& options = {});
  Tensor result() const override;
};

struct OperatingPointOptions {
  CORNU_OPTIONS((int64_t, num_thresholds, 200, kBinCount), (std::optional<int64_t>, class_id, {}),
                CORNU_METRIC_FIELDS_({}))
};

/// Sensitivity is another word for recall. Specificity is the share of actual negatives that are rejected.
enum class Rate : uint8_t { Precision, Recall, Sensitivity, Specificity };

/// The best value of one rate among the thresholds at which another is at least `least`; 0 if there are none.
template <Rate kBest, Rate kBound>
class OperatingPoint : public ConfusionMetric {
 public:
  using Options = OperatingPointOptions;
  explicit OperatingPoint(double least, const Options& options = {});
  static OperatingPoint from_config(const Config& config);
  Tensor result() const override;

 private:
  double least_;
};

using PrecisionAtRecall = OperatingPoint<Rate::Precision, Rate::Recall>;
using RecallAtPrecision = OperatingPoint<Rate::Recall, Rate::Precision>;
using SensitivityAtSpecificity = OperatingPoint<Rate::Sensitivity, Rate::Specificity>;
using SpecificityAtSensitivity = OperatingPoint<Rate::Specificity, Rate::Sensitivity>;

}  // namespace cornu::metrics
