#include <cornu/core/ops/ops.h>
#include <cornu/trainer/losses/pairing.h>
#include <cornu/trainer/metrics/accuracy.h>

namespace cornu::metrics {
namespace {

Tensor hits(const Tensor& a, const Tensor& b) { return ops::cast(ops::equal(a, b), DType::Float32); }

const Registration kAccuracyMetrics([] {
  register_builtin<Accuracy>("keras.metrics", "Accuracy");
  register_builtin<BinaryAccuracy>("keras.metrics", "BinaryAccuracy");
  register_builtin<CategoricalAccuracy>("keras.metrics", "CategoricalAccuracy");
  register_builtin<SparseCategoricalAccuracy>("keras.metrics", "SparseCategoricalAccuracy");
  register_builtin<TopKCategoricalAccuracy>("keras.metrics", "TopKCategoricalAccuracy");
  register_builtin<SparseTopKCategoricalAccuracy>("keras.metrics", "SparseTopKCategoricalAccuracy");
});

}  // namespace

Tensor accuracy(const Tensor& y_true, const Tensor& y_pred) {
  // Float32 would confuse large integers.
  const Tensor wide = is_floating(y_pred.dtype()) ? y_pred : losses::cast_predictions(y_pred, DType::Float64);
  const losses::Pair pair = losses::elementwise_pair(y_true, wide);
  return hits(pair.y_true, pair.y_pred);
}

Tensor binary_accuracy(const Tensor& y_true, const Tensor& y_pred, double threshold) {
  const losses::Pair pair = losses::elementwise_pair(y_true, y_pred);
  return hits(pair.y_true, ops::cast(pair.y_pred > threshold, pair.y_true.dtype()));
}

Tensor categorical_accuracy(const Tensor& y_true, const Tensor& y_pred) {
  const losses::Pair pair = losses::one_hot_pair(y_true, y_pred);
  return hits(ops::argmax(pair.y_true, -1), ops::argmax(pair.y_pred, -1));
}

Tensor sparse_categorical_accuracy(const Tensor& y_true, const Tensor& y_pred) {
  return hits(losses::labels_for(y_true, y_pred), ops::argmax(y_pred, -1));
}

Tensor top_k_categorical_accuracy(const Tensor& y_true, const Tensor& y_pred, int64_t k) {
  return sparse_top_k_categorical_accuracy(ops::argmax(losses::one_hot_pair(y_true, y_pred).y_true, -1), y_pred, k);
}

Tensor sparse_top_k_categorical_accuracy(const Tensor& y_true, const Tensor& y_pred, int64_t k, bool from_sorted_ids) {
  const Tensor labels = ops::expand_dims(losses::labels_for(y_true, y_pred), -1);
  if (from_sorted_ids)
    return ops::cast(ops::any(ops::equal(labels, y_pred[{kEllipsis, Slice{0, k}}]), -1), DType::Float32);
  // A label that names no class, or whose score is NaN, is a miss.
  const Tensor own = ops::equal(ops::cast(labels, DType::Int64), ops::arange(y_pred.dim(-1))) & ~ops::isnan(y_pred);
  const Tensor score = ops::sum(ops::where(own, y_pred, 0), -1, true);
  return ops::cast(ops::any(own, -1) & (ops::sum(y_pred > score, -1) < k), DType::Float32);
}

Accuracy::Accuracy(const Options& options) : MeanMetricWrapper("Accuracy", options, Direction::Up, accuracy) {}

BinaryAccuracy::BinaryAccuracy(const Options& options)
    : MeanMetricWrapper("BinaryAccuracy", options, Direction::Up,
                        [threshold = options.threshold](const Tensor& y_true, const Tensor& y_pred) {
                          return binary_accuracy(y_true, y_pred, threshold);
                        }) {}

CategoricalAccuracy::CategoricalAccuracy(const Options& options)
    : MeanMetricWrapper("CategoricalAccuracy", options, Direction::Up, categorical_accuracy) {}

SparseCategoricalAccuracy::SparseCategoricalAccuracy(const Options& options)
    : MeanMetricWrapper("SparseCategoricalAccuracy", options, Direction::Up, sparse_categorical_accuracy) {}

TopKCategoricalAccuracy::TopKCategoricalAccuracy(const Options& options)
    : MeanMetricWrapper("TopKCategoricalAccuracy", options, Direction::Up,
                        [options](const Tensor& y_true, const Tensor& y_pred) {
                          return top_k_categorical_accuracy(y_true, y_pred, options.k);
                        }) {}

SparseTopKCategoricalAccuracy::SparseTopKCategoricalAccuracy(const Options& options)
    : MeanMetricWrapper("SparseTopKCategoricalAccuracy", options, Direction::Up,
                        [options](const Tensor& y_true, const Tensor& y_pred) {
                          return sparse_top_k_categorical_accuracy(y_true, y_pred, options.k, options.from_sorted_ids);
                        }) {
  omit_from_config("from_sorted_ids", false);
}

}  // namespace cornu::metrics
