#pragma once
// Metrics of how often a prediction is right. Each formula gives 1 where it is, and 0 elsewhere.

#include <cornu/trainer/metrics/reduction.h>

namespace cornu::metrics {

/// Whether a prediction equals its target.
Tensor accuracy(const Tensor& y_true, const Tensor& y_pred);
/// Whether a prediction is above the threshold just when its target is 1.
Tensor binary_accuracy(const Tensor& y_true, const Tensor& y_pred, double threshold = 0.5);
/// Whether predictions and one-hot targets have their largest value at the same place of the last axis.
Tensor categorical_accuracy(const Tensor& y_true, const Tensor& y_pred);
/// The same against class numbers.
Tensor sparse_categorical_accuracy(const Tensor& y_true, const Tensor& y_pred);
/// Whether fewer than `k` classes score higher than the one-hot target's.
Tensor top_k_categorical_accuracy(const Tensor& y_true, const Tensor& y_pred, int64_t k = 5);
/// The same against class numbers. With `from_sorted_ids` the predictions are class numbers too, the best first.
Tensor sparse_top_k_categorical_accuracy(const Tensor& y_true, const Tensor& y_pred, int64_t k = 5,
                                         bool from_sorted_ids = false);

/// The mean of `accuracy`. The string "accuracy" in `compile` instead picks one of the three below by the shapes.
CORNU_PLAIN_METRIC_(Accuracy, "accuracy");

struct BinaryAccuracyOptions {
  CORNU_OPTIONS(CORNU_METRIC_FIELDS_("binary_accuracy"), (double, threshold, 0.5, rules::kFinite))
};

/// The mean of `binary_accuracy`.
class BinaryAccuracy : public MeanMetricWrapper {
 public:
  using Options = BinaryAccuracyOptions;
  explicit BinaryAccuracy(const Options& options = {});
};

/// The mean of `categorical_accuracy`.
CORNU_PLAIN_METRIC_(CategoricalAccuracy, "categorical_accuracy");

/// The mean of `sparse_categorical_accuracy`.
CORNU_PLAIN_METRIC_(SparseCategoricalAccuracy, "sparse_categorical_accuracy");

struct TopKCategoricalAccuracyOptions {
  CORNU_OPTIONS((int64_t, k, 5, rules::kPositive), CORNU_METRIC_FIELDS_("top_k_categorical_accuracy"))
};

/// The mean of `top_k_categorical_accuracy`.
class TopKCategoricalAccuracy : public MeanMetricWrapper {
 public:
  using Options = TopKCategoricalAccuracyOptions;
  explicit TopKCategoricalAccuracy(const Options& options = {});
};

struct SparseTopKCategoricalAccuracyOptions {
  CORNU_OPTIONS((int64_t, k, 5, rules::kPositive), CORNU_METRIC_FIELDS_("sparse_top_k_categorical_accuracy"),
                (bool, from_sorted_ids, false))
};

/// The mean of `sparse_top_k_categorical_accuracy`.
class SparseTopKCategoricalAccuracy : public MeanMetricWrapper {
 public:
  using Options = SparseTopKCategoricalAccuracyOptions;
  explicit SparseTopKCategoricalAccuracy(const Options& options = {});
};

}  // namespace cornu::metrics
