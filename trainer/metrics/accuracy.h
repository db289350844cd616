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

struct AccuracyOptions {
  CORNU_OPTIONS(CORNU_METRIC_FIELDS("accuracy"))
};

/// The mean of `accuracy`. The string "accuracy" in `compile` instead picks one of the three below by the shapes.
class Accuracy : public MeanMetricWrapper {
 public:
  using Options = AccuracyOptions;
  explicit Accuracy(const Options& options = {});
};

struct BinaryAccuracyOptions {
  CORNU_OPTIONS(CORNU_METRIC_FIELDS("binary_accuracy"), (double, threshold, 0.5, rules::kFinite))
};

/// The mean of `binary_accuracy`.
class BinaryAccuracy : public MeanMetricWrapper {
 public:
  using Options = BinaryAccuracyOptions;
  explicit BinaryAccuracy(const Options& options = {});
};

struct CategoricalAccuracyOptions {
  CORNU_OPTIONS(CORNU_METRIC_FIELDS("categorical_accuracy"))
};

/// The mean of `categorical_accuracy`.
class CategoricalAccuracy : public MeanMetricWrapper {
 public:
  using Options = CategoricalAccuracyOptions;
  explicit CategoricalAccuracy(const Options& options = {});
};

struct SparseCategoricalAccuracyOptions {
  CORNU_OPTIONS(CORNU_METRIC_FIELDS("sparse_categorical_accuracy"))
};

/// The mean of `sparse_categorical_accuracy`.
class SparseCategoricalAccuracy : public MeanMetricWrapper {
 public:
  using Options = SparseCategoricalAccuracyOptions;
  explicit SparseCategoricalAccuracy(const Options& options = {});
};

}  // namespace cornu::metrics
