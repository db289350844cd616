#include <cornu/core/format.h>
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
  if (!y_true.shape().matches(y_pred.shape())) {
    fail("one-hot targets must have the predictions' shape {}, got {}", y_pred.shape(), y_true.shape());
  }
  return hits(ops::argmax(y_true, -1), ops::argmax(y_pred, -1));
}

Tensor sparse_categorical_accuracy(const Tensor& y_true, const Tensor& y_pred) {
  const Tensor chosen = ops::argmax(y_pred, -1);
  const Tensor labels = y_true.rank() == y_pred.rank() && y_true.dim(-1) == 1 ? ops::squeeze(y_true, -1) : y_true;
  if (!labels.shape().matches(chosen.shape())) {
    fail("class numbers of shape {} don't fit predictions of shape {}", y_true.shape(), y_pred.shape());
  }
  return hits(labels, chosen);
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

}  // namespace cornu::metrics
