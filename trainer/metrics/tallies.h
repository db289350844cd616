#pragma once
// Counting, for the metrics of classifiers; for Cornu's own sources.

#include <cornu/trainer/metrics/confusion.h>

namespace cornu::metrics {

/// The weighted counts of one batch at each threshold, as true positives, false positives, false negatives and true
/// negatives: (4, thresholds, columns). The three tensors are matrices of one shape, and `weights` may be undefined.
Tensor confusion_counts(const Tensor& y_true, const Tensor& y_pred, const Tensor& weights, const Cuts& cuts);

}  // namespace cornu::metrics
