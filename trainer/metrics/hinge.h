#pragma once
// The hinge losses as metrics.

#include <cornu/trainer/metrics/reduction.h>

namespace cornu::metrics {

/// Each is the mean of the formula in `losses::` that has its default name.
CORNU_PLAIN_METRIC_(Hinge, "hinge");
CORNU_PLAIN_METRIC_(SquaredHinge, "squared_hinge");
CORNU_PLAIN_METRIC_(CategoricalHinge, "categorical_hinge");

}  // namespace cornu::metrics
