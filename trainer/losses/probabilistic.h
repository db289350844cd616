#pragma once
// Losses between distributions, beside the cross-entropies.

#include <cornu/trainer/losses/loss.h>

namespace cornu::losses {

/// The sum of y_true log(y_true / y_pred) over the last axis, with both clipped to [1e-7, 1].
Tensor kl_divergence(const Tensor& y_true, const Tensor& y_pred);
/// y_pred - y_true log(y_pred), averaged over the last axis: for counts against their rates.
Tensor poisson(const Tensor& y_true, const Tensor& y_pred);

/// Each formula as a Loss. The first is also "kld".
CORNU_PLAIN_LOSS_(KLDivergence, "kl_divergence");
CORNU_PLAIN_LOSS_(Poisson, "poisson");

}  // namespace cornu::losses
