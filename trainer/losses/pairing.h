#pragma once
// How targets, predictions, masks and weights are lined up. Losses and metrics share this.

#include <cornu/core/tensor.h>

namespace cornu::losses {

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

/// Weights or a mask in the rank of `values`, lined up from the first axis. `what` names them if they don't fit.
Tensor aligned(const Tensor& weights, const Tensor& values, std::string_view what);
/// The sample weights times the mask, aligned with `values` and of their type; undefined if both are.
Tensor masked_weights(const Tensor& values, const Tensor& sample_weight, const Tensor& mask);

}  // namespace cornu::losses
