#include <cornu/core/format.h>
#include <cornu/core/ops/ops.h>
#include <cornu/trainer/losses/pairing.h>

namespace cornu::losses {
namespace {

/// Ops drop companions, so the change is made to the logits too.
Tensor changed(const Tensor& y_pred, FunctionRef<Tensor(const Tensor&)> change) {
  Tensor result = change(y_pred).with_mask(y_pred.mask());
  for (const LogitsOf kind : {LogitsOf::Softmax, LogitsOf::Sigmoid}) {
    if (const Tensor logits = y_pred.logits(kind); logits.defined()) result = result.with_logits(change(logits), kind);
  }
  return result;
}

Tensor with_last_axis(const Tensor& x) {
  return changed(x, [](const Tensor& value) { return ops::expand_dims(value, -1); });
}

Tensor without_last_axis(const Tensor& x) {
  return changed(x, [](const Tensor& value) { return ops::squeeze(value, -1); });
}

bool lines_up(const Shape& a, const Shape& b) {
  if (a.rank() != b.rank()) return a.rank() == 0 || b.rank() == 0;
  for (int64_t axis = 0; axis < a.rank(); ++axis) {
    const auto stretches = [&](const Shape& shape) { return shape[axis] == 1 || shape[axis] == kUnknown; };
    if (a[axis] != b[axis] && !stretches(a) && !stretches(b)) return false;
  }
  return true;
}

}  // namespace

Tensor cast_predictions(const Tensor& y_pred, DType dtype) {
  if (y_pred.dtype() == dtype) return y_pred;
  return changed(y_pred, [&](const Tensor& value) { return ops::cast(value, dtype); });
}

Pair match_ranks(const Tensor& y_true, const Tensor& y_pred) {
  // Formulas reduce the last axis, so one is added where that would otherwise be the samples', or one under a mask.
  const Tensor mask = y_pred.mask();
  const auto needs_axis = [&](const Tensor& x) { return x.rank() == 1 || (mask.defined() && mask.rank() == x.rank()); };
  if (y_pred.rank() == y_true.rank() + 1 && y_pred.dim(-1) == 1) {
    return needs_axis(y_true) ? Pair{with_last_axis(y_true), y_pred} : Pair{y_true, without_last_axis(y_pred)};
  }
  if (y_true.rank() == y_pred.rank() + 1 && y_true.dim(-1) == 1) {
    return needs_axis(y_pred) ? Pair{y_true, with_last_axis(y_pred)} : Pair{without_last_axis(y_true), y_pred};
  }
  return {y_true, y_pred};
}

Pair elementwise_pair(const Tensor& y_true, const Tensor& y_pred) {
  const DType dtype = promote(y_pred.dtype(), DType::Float32);
  Pair pair = match_ranks(ops::cast(y_true, dtype), cast_predictions(y_pred, dtype));
  if (!lines_up(pair.y_true.shape(), pair.y_pred.shape())) {
    fail("targets of shape {} don't fit predictions of shape {}", y_true.shape(), y_pred.shape());
  }
  return pair;
}

Tensor mean_over_last_axis(const Tensor& y_true, const Tensor& y_pred, FunctionRef<Tensor(const Pair&)> formula) {
  Tensor values = formula(elementwise_pair(y_true, y_pred));
  return values.rank() == 0 ? values : ops::mean(values, -1);
}

Pair one_hot_pair(const Tensor& y_true, const Tensor& y_pred) {
  if (!y_true.shape().matches(y_pred.shape())) {
    fail(
        "one-hot targets must have the predictions' shape {}, got {}. For class numbers, use "
        "sparse_categorical_crossentropy or another sparse loss or metric.",
        y_pred.shape(), y_true.shape());
  }
  return elementwise_pair(y_true, y_pred);
}

Tensor labels_for(const Tensor& y_true, const Tensor& y_pred, int64_t axis) {
  Tensor labels = y_true.rank() == y_pred.rank() && y_true.dim(axis) == 1 ? ops::squeeze(y_true, axis) : y_true;
  Ints expected = y_pred.shape().dims();
  expected.erase(expected.begin() + normalize_axis(axis, y_pred.rank()));
  if (!labels.shape().matches(expected)) {
    fail(
        "class numbers of shape {} don't fit predictions of shape {}. For one-hot targets, use "
        "categorical_crossentropy or its like.",
        y_true.shape(), y_pred.shape());
  }
  return labels;
}

Tensor aligned(const Tensor& weights, const Tensor& values, std::string_view what) {
  if (weights.rank() == 0 || values.rank() == 0) return weights;
  Ints dims = weights.shape().dims();
  while (std::ssize(dims) > values.rank() && dims.back() == 1) dims.pop_back();
  while (std::ssize(dims) < values.rank()) dims.push_back(1);
  if (!lines_up(dims, values.shape())) {
    fail("{} of shape {} doesn't fit values of shape {}", what, weights.shape(), values.shape());
  }
  return ops::reshape(weights, dims);
}

Tensor masked_weights(const Tensor& values, const Tensor& sample_weight, const Tensor& mask) {
  const auto prepared = [&](const Tensor& weights, std::string_view what) {
    return weights.defined() ? aligned(ops::cast(weights, values.dtype()), values, what) : weights;
  };
  Tensor weights = prepared(sample_weight, "sample_weight");
  Tensor kept = prepared(mask, "a mask");
  if (!kept.defined()) return weights;
  return weights.defined() ? weights * kept : kept;
}

}  // namespace cornu::losses
