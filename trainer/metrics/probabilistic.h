#pragma once
// The losses between distributions as metrics.

#include <cornu/trainer/metrics/reduction.h>

namespace cornu::metrics {

/// Each is the mean of the formula in `losses::` that has its default name.
CORNU_PLAIN_METRIC_(KLDivergence, "kl_divergence");
CORNU_PLAIN_METRIC_(Poisson, "poisson");

}  // namespace cornu::metrics
