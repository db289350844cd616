#include <cornu/core/format.h>
#include <cornu/core/ops/ops.h>
#include <cornu/trainer/losses/pairing.h>
#include <cornu/trainer/metrics/tallies.h>

#include <array>

namespace cornu::metrics {
namespace {

const Registration kConfusionMetrics([] {
  const std::string module = "keras.metrics";
  register_builtin<TruePositives>(module, "TruePositives");
  register_builtin<FalsePositives>(module, "FalsePositives");
  register_builtin<FalseNegatives>(module, "FalseNegatives");
  register_builtin<TrueNegatives>(module, "TrueNegatives");
  register_builtin<Precision>(module, "Precision");
  register_builtin<Recall>(module, "Recall");
  register_builtin<PrecisionAtRecall>(module, "PrecisionAtRecall");
  register_builtin<RecallAtPrecision>(module, "RecallAtPrecision");
  register_builtin<SensitivityAtSpecificity>(module, "SensitivityAtSpecificity");
  register_builtin<SpecificityAtSensitivity>(module, "SpecificityAtSensitivity");
});

/// The score of what is outside the top k, and the threshold that lets all else pass.
constexpr double kLowestScore = -1e10;

Tensor only_top(const Tensor& scores, int64_t k) {
  const Tensor chosen = ops::one_hot(ops::top_k(scores, k).indices, scores.dim(-1));
  return ops::where(ops::any(chosen, -2), scores, kLowestScore);
}

Cuts given_cuts(const NumberList& thresholds, std::optional<int64_t> top_k = {}, std::optional<int64_t> class_id = {}) {
  return {thresholds.empty() ? std::vector{top_k ? kLowestScore : 0.5} : thresholds.values(), false, top_k, class_id};
}

Tensor share_of(const Tensor& part, const Tensor& rest) { return ops::divide_no_nan(part, part + rest); }

std::string key_of(Rate rate) {
  return std::array{"precision", "recall", "sensitivity", "specificity"}[static_cast<size_t>(rate)];
}

}  // namespace

Cuts Cuts::evenly(int64_t count, double margin) {
  if (count == 1) return {{0.5}};
  Cuts cuts{.even = true};
  for (int64_t i = 0; i < count; ++i) cuts.values.push_back(static_cast<double>(i) / static_cast<double>(count - 1));
  cuts.values.front() -= margin;
  cuts.values.back() += margin;
  return cuts;
}

Tensor ConfusionMetric::Counts::precision() const { return share_of(true_positives, false_positives); }
Tensor ConfusionMetric::Counts::recall() const { return share_of(true_positives, false_negatives); }
Tensor ConfusionMetric::Counts::specificity() const { return share_of(true_negatives, false_positives); }

void ConfusionMetric::update_state(const Tensor& y_true, const Tensor& y_pred, const Tensor& sample_weight) {
  count(y_true, y_pred, sample_weight, {}, false);
}

void ConfusionMetric::count(const Tensor& y_true, const Tensor& y_pred, const Tensor& sample_weight,
                            const Tensor& label_weights, bool by_column) {
  const losses::Pair pair = losses::elementwise_pair(y_true, y_pred);
  const Shape& shape = pair.y_pred.shape();
  if (pair.y_true.shape() != shape) fail("targets must have the predictions' shape {}, got {}", shape, y_true.shape());
  if (cuts_.class_id && shape.rank() < 2)
    fail("class_id needs predictions with an axis of classes, got shape {}", shape);
  Tensor weights = losses::masked_weights(pair.y_pred, sample_weight, {});
  if (label_weights.defined()) weights = weights.defined() ? weights * label_weights : label_weights;
  const auto as_matrix = [&](const Tensor& x) {
    if (!x.defined()) return x;
    const Tensor whole = ops::broadcast_to(x, shape);
    return ops::reshape(cuts_.class_id ? whole[{kEllipsis, *cuts_.class_id}] : whole, {-1, by_column ? shape[-1] : 1});
  };
  const Tensor scores = cuts_.top_k ? only_top(pair.y_pred, *cuts_.top_k) : pair.y_pred;
  accumulate(counts_, "counts", confusion_counts(as_matrix(pair.y_true), as_matrix(scores), as_matrix(weights), cuts_));
}

ConfusionMetric::Counts ConfusionMetric::counts() const {
  const Tensor all = counts_.defined() ? counts_.value() : ops::zeros({4, std::ssize(cuts_.values), 1}, DType::Float64);
  return {all[0], all[1], all[2], all[3]};
}

Tensor ConfusionMetric::by_threshold(const Tensor& values) const {
  return ops::cast(ops::reshape(values, values.numel() == 1 ? Shape{} : Shape{-1}), dtype());
}

template <Outcome kOutcome>
OutcomeCount<kOutcome>::OutcomeCount(const Options& options)
    : ConfusionMetric(
          class_name_of(typeid(OutcomeCount)), options,
          kOutcome == Outcome::TruePositive || kOutcome == Outcome::TrueNegative ? Direction::Up : Direction::Down,
          [&] { return given_cuts(options.thresholds); }) {}

template <Outcome kOutcome>
Tensor OutcomeCount<kOutcome>::result() const {
  const Counts all = counts();
  const std::array kinds{all.true_positives, all.false_positives, all.false_negatives, all.true_negatives};
  return by_threshold(kinds[static_cast<size_t>(kOutcome)]);
}

template class OutcomeCount<Outcome::TruePositive>;
template class OutcomeCount<Outcome::FalsePositive>;
template class OutcomeCount<Outcome::FalseNegative>;
template class OutcomeCount<Outcome::TrueNegative>;

Precision::Precision(const Options& options)
    : ConfusionMetric("Precision", options, Direction::Up,
                      [&] { return given_cuts(options.thresholds, options.top_k, options.class_id); }) {}

Tensor Precision::result() const { return by_threshold(counts().precision()); }

Recall::Recall(const Options& options)
    : ConfusionMetric("Recall", options, Direction::Up,
                      [&] { return given_cuts(options.thresholds, options.top_k, options.class_id); }) {}

Tensor Recall::result() const { return by_threshold(counts().recall()); }

template <Rate kBest, Rate kBound>
OperatingPoint<kBest, kBound>::OperatingPoint(double least, const Options& options)
    : ConfusionMetric(
          class_name_of(typeid(OperatingPoint)), options, Direction::Up,
          [&] {
            Cuts even = Cuts::evenly(options.num_thresholds);
            even.class_id = options.class_id;
            return even;
          },
          Config::dict({{key_of(kBound), least}})),
      least_(checked(class_name_of(typeid(OperatingPoint)), key_of(kBound), least, rules::kUnitInterval)) {}

template <Rate kBest, Rate kBound>
OperatingPoint<kBest, kBound> OperatingPoint<kBest, kBound>::from_config(const Config& config) {
  ConfigReader reader(config);
  const auto least = reader.take<double>(key_of(kBound));
  return OperatingPoint(least, reader.finish<Options>());
}

template <Rate kBest, Rate kBound>
Tensor OperatingPoint<kBest, kBound>::result() const {
  const Counts all = counts();
  const auto rate = [&](Rate which) {
    return ops::cast(which == Rate::Precision     ? all.precision()
                     : which == Rate::Specificity ? all.specificity()
                                                  : all.recall(),
                     dtype());
  };
  return ops::max(ops::where(rate(kBound) >= least_, rate(kBest), 0.0));
}

template class OperatingPoint<Rate::Precision, Rate::Recall>;
template class OperatingPoint<Rate::Recall, Rate::Precision>;
template class OperatingPoint<Rate::Sensitivity, Rate::Specificity>;
template class OperatingPoint<Rate::Specificity, Rate::Sensitivity>;

}  // namespace cornu::metrics
