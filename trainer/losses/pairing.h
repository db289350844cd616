#pragma once
// How targets, predictions, masks and weights are lined up. Losses and metrics share this.

#include <cornu/core/tensor.h>

namespace cornu::losses {

/// Keras's guard against a division by zero, or its logarithm.
inline constexpr double kEpsilon = 1e-7;

struct Pair {
  Tensor y_true;
  Tensor y_pred;
};

/// Predictions in another type, with their mask and logits.
Tensor cast_predictions(const Tensor& y_pred, DType dtype);
/// Gives both one rank, if they differ only by a last axis of size 1.
Pair match_ranks(const Tensor& y_true, const Tensor& y_pred);
/// The same in the predictions' floating-point type, for a formula that compares them element by element.
/// Shapes that would not line up are an error.
Pair elementwise_pair(const Tensor& y_true, const Tensor& y_pred);
/// The mean of a formula of such a pair over its last axis, if it has one.
Tensor mean_over_last_axis(const Tensor& y_true, const Tensor& y_pred, FunctionRef<Tensor(const Pair&)> formula);
/// `elementwise_pair` for targets that must be distributions of the predictions' own shape.
Pair one_hot_pair(const Tensor& y_true, const Tensor& y_pred);
/// Class numbers without the axis of size 1 that they may have, once they are seen to fit classes along `axis`.
Tensor labels_for(const Tensor& y_true, const Tensor& y_pred, int64_t axis = -1);

/// Weights or a mask in the rank of `values`, lined up from the first axis. `what` names them if they don't fit.
Tensor aligned(const Tensor& weights, const Tensor& values, std::string_view what);
/// The sample weights times the mask, aligned with `values` and of their type; undefined if both are.
Tensor masked_weights(const Tensor& values, const Tensor& sample_weight, const Tensor& mask);

}  // namespace cornu::losses
