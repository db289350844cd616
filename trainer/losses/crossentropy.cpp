#include <cornu/core/format.h>
#include <cornu/core/ops/ops.h>
#include <cornu/trainer/losses/crossentropy.h>
#include <cornu/trainer/losses/pairing.h>

namespace cornu::losses {
namespace {

Tensor smoothed(const Tensor& y_true, double smoothing, int64_t classes) {
  return smoothing == 0 ? y_true : (y_true * (1 - smoothing)) + (smoothing / static_cast<double>(classes));
}

const Registration kCrossentropyLosses([] {
  register_builtin<BinaryCrossentropy>("keras.losses", "BinaryCrossentropy", {"bce", "BCE"});
  register_builtin<CategoricalCrossentropy>("keras.losses", "CategoricalCrossentropy");
  register_builtin<SparseCategoricalCrossentropy>("keras.losses", "SparseCategoricalCrossentropy");
});

}  // namespace

Tensor binary_crossentropy(const Tensor& y_true, const Tensor& y_pred, bool from_logits, double label_smoothing,
                           int64_t axis) {
  const Pair pair = elementwise_pair(y_true, y_pred);
  return ops::mean(ops::binary_crossentropy(smoothed(pair.y_true, label_smoothing, 2), pair.y_pred, from_logits), axis);
}

Tensor categorical_crossentropy(const Tensor& y_true, const Tensor& y_pred, bool from_logits, double label_smoothing,
                                int64_t axis) {
  if (!y_true.shape().matches(y_pred.shape())) {
    fail(
        "one-hot targets must have the predictions' shape {}, got {}. For class numbers, use "
        "sparse_categorical_crossentropy.",
        y_pred.shape(), y_true.shape());
  }
  const Pair pair = elementwise_pair(y_true, y_pred);
  return ops::categorical_crossentropy(smoothed(pair.y_true, label_smoothing, y_pred.dim(axis)), pair.y_pred,
                                       from_logits, axis);
}

Tensor sparse_categorical_crossentropy(const Tensor& y_true, const Tensor& y_pred, bool from_logits,
                                       std::optional<int64_t> ignore_class, int64_t axis) {
  Tensor labels = y_true.rank() == y_pred.rank() && y_true.dim(axis) == 1 ? ops::squeeze(y_true, axis) : y_true;
  if (labels.rank() + 1 != y_pred.rank()) {
    fail(
        "class numbers of shape {} don't fit predictions of shape {}. For one-hot targets, use "
        "categorical_crossentropy.",
        y_true.shape(), y_pred.shape());
  }
  const Tensor mask = y_pred.mask();
  if (!ignore_class && !mask.defined()) return ops::sparse_categorical_crossentropy(labels, y_pred, from_logits, axis);

  // Labels that don't count become class 0, which passes the range check.
  if (!is_floating(labels.dtype())) labels = ops::cast(labels, DType::Int64);
  const Tensor counted = ignore_class ? ops::not_equal(labels, *ignore_class) : Tensor();
  if (counted.defined()) labels = ops::where(counted, labels, 0);
  if (mask.defined()) labels = ops::where(aligned(mask, labels, "a mask"), labels, 0);
  Tensor values = ops::sparse_categorical_crossentropy(labels, y_pred, from_logits, axis);
  return counted.defined() ? ops::where(counted, values, 0.0).with_mask(counted) : values;
}

BinaryCrossentropy::BinaryCrossentropy(const Options& options)
    : LossFunctionWrapper("BinaryCrossentropy", options, [options](const Tensor& y_true, const Tensor& y_pred) {
        return binary_crossentropy(y_true, y_pred, options.from_logits, options.label_smoothing, options.axis);
      }) {}

CategoricalCrossentropy::CategoricalCrossentropy(const Options& options)
    : LossFunctionWrapper("CategoricalCrossentropy", options, [options](const Tensor& y_true, const Tensor& y_pred) {
        return categorical_crossentropy(y_true, y_pred, options.from_logits, options.label_smoothing, options.axis);
      }) {}

SparseCategoricalCrossentropy::SparseCategoricalCrossentropy(const Options& options)
    : LossFunctionWrapper("SparseCategoricalCrossentropy", options,
                          [options](const Tensor& y_true, const Tensor& y_pred) {
                            return sparse_categorical_crossentropy(y_true, y_pred, options.from_logits,
                                                                   options.ignore_class, options.axis);
                          }) {
  omit_from_config("axis", Options().axis);
}

}  // namespace cornu::losses
