#pragma once

#include <cornu/core/function_ref.h>

#include <cstdint>
#include <optional>

namespace cornu::optimizers {

/// The loss and its derivative at some distance along a line.
struct LinePoint {
  double step = 0;
  double value = 0;
  double slope = 0;
};

/// Looks for a step that meets the strong Wolfe conditions, from `origin`, whose slope is negative, beginning with
/// `step`. After `most_probes` it settles for the lowest point with a sufficient decrease, if there was one.
std::optional<LinePoint> search_line(FunctionRef<LinePoint(double)> probe, const LinePoint& origin, double step,
                                     int64_t most_probes);

}  // namespace cornu::optimizers
