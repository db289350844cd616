#include <cornu/core/format.h>
#include <cornu/core/ops/ops.h>
#include <cornu/trainer/losses/pairing.h>
#include <cornu/trainer/metrics/auc.h>

#include <algorithm>

namespace cornu::metrics {
namespace {

const Registration kAuc([] { register_builtin<AUC>("keras.metrics", "AUC"); });

Cuts curve_cuts(const AUCOptions& options) {
  if (options.thresholds.empty()) {
    if (options.num_thresholds < 2) fail("AUC: num_thresholds must be 2 or more, got {}", options.num_thresholds);
    return Cuts::evenly(options.num_thresholds, losses::kEpsilon);
  }
  Cuts cuts{options.thresholds.values()};
  cuts.values.insert(cuts.values.end(), {-losses::kEpsilon, 1 + losses::kEpsilon});
  std::ranges::sort(cuts.values);
  return cuts;
}

/// The values at the lower threshold of each strip, and at the upper one.
Tensor at_lower(const Tensor& values) { return values[Slice{0, -1}]; }
Tensor at_upper(const Tensor& values) { return values[Slice{1, values.dim(0)}]; }
Tensor fall_of(const Tensor& values) { return at_lower(values) - at_upper(values); }

}  // namespace

AUC::AUC(const Options& options)
    : ConfusionMetric("AUC", options, Direction::Up, [&] { return curve_cuts(options); }), options_(options) {
  if (options.num_labels && !options.multi_label) fail("AUC: num_labels needs multi_label");
  options_.curve = upper_case(options.curve);
  const std::vector<double>& weights = options.label_weights.values();
  if (!weights.empty()) label_weights_ = Tensor(weights, {std::ssize(weights)});
}

Config AUC::get_config() const {
  Config config = ConfusionMetric::get_config();
  config.set("curve", options_.curve);
  config.set("num_thresholds", thresholds().size());
  config.take("thresholds");
  if (!cuts().even)
    config.set("thresholds", write_config(std::vector(thresholds().begin() + 1, thresholds().end() - 1)));
  return config;
}

void AUC::update_state(const Tensor& y_true, const Tensor& y_pred, const Tensor& sample_weight) {
  if (options_.multi_label && (y_pred.rank() != 2 || y_pred.dim(1) != options_.num_labels.value_or(y_pred.dim(1)))) {
    fail("AUC with multi_label takes predictions of shape (batch, {}), got {}",
         options_.num_labels ? std::to_string(*options_.num_labels) : "labels", y_pred.shape());
  }
  if (label_weights_.defined() && label_weights_.numel() != 1 && label_weights_.numel() != y_pred.dim(-1)) {
    fail("AUC has {} label_weights, but the predictions have shape {}", label_weights_.numel(), y_pred.shape());
  }
  count(y_true, options_.from_logits ? ops::sigmoid(y_pred) : y_pred, sample_weight,
        options_.multi_label ? Tensor() : label_weights_, options_.multi_label);
}

// Precision is not linear between two thresholds. True positives are taken to be linear in predicted positives, and the
// precision that follows is integrated exactly (Davis and Goadrich, 2006).
Tensor AUC::interpolated_strips() const {
  const Counts all = counts();
  const Tensor predicted = all.true_positives + all.false_positives;
  const Tensor gained = fall_of(all.true_positives);
  const Tensor slope = ops::divide_no_nan(gained, ops::maximum(fall_of(predicted), 0.0));
  const Tensor intercept = at_upper(all.true_positives) - (slope * at_upper(predicted));
  const Tensor both = (at_lower(predicted) > 0.0) & (at_upper(predicted) > 0.0);
  const Tensor log_ratio = ops::log(ops::where(both, at_lower(predicted) / at_upper(predicted), 1.0));
  return ops::divide_no_nan(slope * (gained + (intercept * log_ratio)),
                            at_upper(all.true_positives + all.false_negatives));
}

Tensor AUC::strips() const {
  const std::string& method = options_.summation_method;
  if (options_.curve == "PR" && method == "interpolation") return interpolated_strips();
  const Counts all = counts();
  const Tensor negatives = all.false_positives + all.true_negatives;
  Tensor x = all.recall();
  Tensor y = all.precision();
  if (options_.curve == "ROC") {
    y = x;
    x = ops::divide_no_nan(all.false_positives, negatives);
  } else if (options_.curve == "PRGAIN") {
    const Tensor odds = ops::divide_no_nan(all.true_positives + all.false_negatives, negatives);
    const auto gain = [&](const Tensor& errors) {
      return 1.0 - (odds * ops::divide_no_nan(errors, all.true_positives));
    };
    x = ops::where(ops::equal(all.true_positives, 0.0), 0.0, ops::maximum(gain(all.false_negatives), 0.0));
    y = gain(all.false_positives);
  }
  const Tensor height = method == "minoring"   ? ops::minimum(at_lower(y), at_upper(y))
                        : method == "majoring" ? ops::maximum(at_lower(y), at_upper(y))
                                               : (at_lower(y) + at_upper(y)) * 0.5;
  return fall_of(x) * height;
}

Tensor AUC::result() const {
  const Tensor areas = ops::sum(strips(), 0);
  if (!options_.multi_label || !label_weights_.defined()) return ops::cast(ops::mean(areas), dtype());
  return ops::cast(ops::divide_no_nan(ops::sum(areas * label_weights_), ops::sum(label_weights_)), dtype());
}

}  // namespace cornu::metrics
