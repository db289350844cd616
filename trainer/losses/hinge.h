#pragma once
// Losses on the margin by which a prediction is right.

#include <cornu/trainer/losses/loss.h>

namespace cornu::losses {

/// max(1 - y_true y_pred, 0), averaged over the last axis. Targets are -1 or 1; a batch of only 0 and 1 is converted.
Tensor hinge(const Tensor& y_true, const Tensor& y_pred);
/// The same with each term squared.
Tensor squared_hinge(const Tensor& y_true, const Tensor& y_pred);
/// max(1 + the highest wrong score - the right score, 0), against one-hot targets.
Tensor categorical_hinge(const Tensor& y_true, const Tensor& y_pred);

/// Each formula as a Loss.
CORNU_PLAIN_LOSS_(Hinge, "hinge");
CORNU_PLAIN_LOSS_(SquaredHinge, "squared_hinge");
CORNU_PLAIN_LOSS_(CategoricalHinge, "categorical_hinge");

}  // namespace cornu::losses
