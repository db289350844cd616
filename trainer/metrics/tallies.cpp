#include <cornu/core/ops/ops.h>
#include <cornu/trainer/metrics/tallies.h>

namespace cornu::metrics {
namespace {

// Both of these take `by_class` (N, columns, 2), with each weight under its target's class, and give its sums over the
// predictions above each threshold, after a first row for all predictions: (1 + thresholds, columns, 2).

Tensor sums_by_comparing(const Tensor& y_pred, const Tensor& by_class, const std::vector<double>& thresholds) {
  const Tensor levels = ops::cast(Tensor(thresholds, {std::ssize(thresholds), 1, 1, 1}), y_pred.dtype());
  const Tensor above = ops::sum(ops::where(ops::expand_dims(y_pred, {0, 3}) > levels, by_class, 0.0), 1);
  return ops::concatenate({ops::sum(by_class, 0, true), above});
}

/// Its cost does not grow with the number of thresholds.
Tensor sums_by_binning(const Tensor& y_pred, const Tensor& by_class, const Cuts& cuts) {
  const int64_t count = std::ssize(cuts.values);
  const int64_t columns = y_pred.dim(1);
  const Tensor scaled = ops::ceil(ops::minimum(y_pred, 1.0) * static_cast<double>(count - 1));
  // The number of thresholds below each prediction. NaN counts as 0.
  const Tensor passed = ops::cast(ops::where(scaled > 0.0, scaled, cuts.values[0] < 0 ? 1.0 : 0.0), DType::Int64);
  const Tensor bins = ops::reshape((passed * columns) + ops::arange(columns), {-1});
  const Tensor sums = ops::segment_sum(ops::reshape(by_class, {-1, 2}), bins, (count + 1) * columns);
  return ops::flip(ops::cumsum(ops::flip(ops::reshape(sums, {count + 1, columns, 2}), 0), 0), 0);
}

}  // namespace

Tensor confusion_counts(const Tensor& y_true, const Tensor& y_pred, const Tensor& weights, const Cuts& cuts) {
  const Tensor positive = ops::not_equal(y_true, 0.0);
  Tensor by_class = ops::cast(ops::stack({positive, ~positive}, -1), DType::Float64);
  if (weights.defined()) by_class = by_class * ops::expand_dims(ops::cast(weights, DType::Float64), -1);
  const Tensor sums =
      cuts.even ? sums_by_binning(y_pred, by_class, cuts) : sums_by_comparing(y_pred, by_class, cuts.values);
  const Tensor above = sums[Slice{1, sums.dim(0)}];
  return ops::transpose(ops::concatenate({above, sums[Slice{0, 1}] - above}, -1), {2, 0, 1});
}

}  // namespace cornu::metrics
