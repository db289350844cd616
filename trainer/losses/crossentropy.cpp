#include <cornu/core/format.h>
#include <cornu/core/ops/ops.h>
#include <cornu/trainer/losses/crossentropy.h>
#include <cornu/trainer/losses/pairing.h>

namespace cornu::losses {
namespace {

Tensor smoothed(const Tensor& y_true, double smoothing, int64_t classes) {
  return smoothing == 0 ? y_true : (y_true * (1 - smoothing)) + (smoothing / static_cast<double>(classes));
}

/// x ^ exponent for an x of 0 or more, with a gradient that stays finite at 0.
Tensor safe_power(const Tensor& x, double exponent) {
  if (exponent == 0) return ops::ones_like(x);
  if (exponent == 2) return ops::square(x);
  const Tensor zero = ops::equal(x, 0.0);
  return ops::where(zero, 0.0, ops::power(ops::where(zero, 1.0, x), exponent));
}

const Registration kCrossentropyLosses([] {
  register_builtin<BinaryCrossentropy>("keras.losses", "BinaryCrossentropy", {"bce", "BCE"});
  register_builtin<CategoricalCrossentropy>("keras.losses", "CategoricalCrossentropy");
  register_builtin<SparseCategoricalCrossentropy>("keras.losses", "SparseCategoricalCrossentropy");
  register_builtin<BinaryFocalCrossentropy>("keras.losses", "BinaryFocalCrossentropy");
  register_builtin<CategoricalFocalCrossentropy>("keras.losses", "CategoricalFocalCrossentropy");
  register_builtin<CategoricalGeneralizedCrossEntropy>("keras.losses", "CategoricalGeneralizedCrossEntropy");
});

}  // namespace

Tensor binary_crossentropy(const Tensor& y_true, const Tensor& y_pred, bool from_logits, double label_smoothing,
                           int64_t axis) {
  const Pair pair = elementwise_pair(y_true, y_pred);
  return ops::mean(ops::binary_crossentropy(smoothed(pair.y_true, label_smoothing, 2), pair.y_pred, from_logits), axis);
}

Tensor categorical_crossentropy(const Tensor& y_true, const Tensor& y_pred, bool from_logits, double label_smoothing,
                                int64_t axis) {
  const Pair pair = one_hot_pair(y_true, y_pred);
  return ops::categorical_crossentropy(smoothed(pair.y_true, label_smoothing, y_pred.dim(axis)), pair.y_pred,
                                       from_logits, axis);
}

Tensor sparse_categorical_crossentropy(const Tensor& y_true, const Tensor& y_pred, bool from_logits,
                                       std::optional<int64_t> ignore_class, int64_t axis) {
  Tensor labels = labels_for(y_true, y_pred, axis);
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

Tensor binary_focal_crossentropy(const Tensor& y_true, const Tensor& y_pred, bool apply_class_balancing, double alpha,
                                 double gamma, bool from_logits, double label_smoothing, int64_t axis) {
  const Pair pair = elementwise_pair(y_true, y_pred);
  const Tensor target = smoothed(pair.y_true, label_smoothing, 2);
  const Tensor p = from_logits ? ops::sigmoid(pair.y_pred) : pair.y_pred;
  const Tensor miss = (target * (1.0 - p)) + ((1.0 - target) * p);
  Tensor values = safe_power(miss, gamma) * ops::binary_crossentropy(target, p);
  if (apply_class_balancing) values = values * ((target * alpha) + ((1.0 - target) * (1 - alpha)));
  return ops::mean(values, axis);
}

Tensor categorical_focal_crossentropy(const Tensor& y_true, const Tensor& y_pred, const Numbers& alpha, double gamma,
                                      bool from_logits, double label_smoothing, int64_t axis) {
  const Pair pair = one_hot_pair(y_true, y_pred);
  const Tensor shares = from_logits ? ops::softmax(pair.y_pred, axis) : pair.y_pred / ops::sum(pair.y_pred, axis, true);
  const Tensor p = ops::clip(shares, kEpsilon, 1 - kEpsilon);
  const Tensor target = smoothed(pair.y_true, label_smoothing, y_pred.dim(axis));
  return -ops::sum(alpha.as(p.dtype()) * safe_power(1.0 - p, gamma) * target * ops::log(p), axis);
}

Tensor categorical_generalized_cross_entropy(const Tensor& y_true, const Tensor& y_pred, double q) {
  Tensor labels = ops::cast(labels_for(y_true, y_pred), DType::Int64);
  if (const Tensor mask = y_pred.mask(); mask.defined())
    labels = ops::where(aligned(mask, labels, "a mask"), labels, 0);
  const int64_t classes = y_pred.dim(-1);
  ops::check((labels >= 0) & (labels < classes), labels,
             strformat("categorical_generalized_cross_entropy: label {{}} is out of range for {} classes", classes));
  const Tensor p = ops::sum(y_pred * ops::one_hot(labels, classes, -1, y_pred.dtype()), -1);
  return (1.0 - safe_power(p, q)) / q;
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

BinaryFocalCrossentropy::BinaryFocalCrossentropy(const Options& options)
    : LossFunctionWrapper("BinaryFocalCrossentropy", options, [options](const Tensor& y_true, const Tensor& y_pred) {
        return binary_focal_crossentropy(y_true, y_pred, options.apply_class_balancing, options.alpha, options.gamma,
                                         options.from_logits, options.label_smoothing, options.axis);
      }) {}

CategoricalFocalCrossentropy::CategoricalFocalCrossentropy(const Options& options)
    : LossFunctionWrapper(
          "CategoricalFocalCrossentropy", options, [options](const Tensor& y_true, const Tensor& y_pred) {
            return categorical_focal_crossentropy(y_true, y_pred, options.alpha, options.gamma, options.from_logits,
                                                  options.label_smoothing, options.axis);
          }) {}

CategoricalGeneralizedCrossEntropy::CategoricalGeneralizedCrossEntropy(const Options& options)
    : LossFunctionWrapper("CategoricalGeneralizedCrossEntropy", options,
                          [options](const Tensor& y_true, const Tensor& y_pred) {
                            return categorical_generalized_cross_entropy(y_true, y_pred, options.q);
                          }) {}

}  // namespace cornu::losses
