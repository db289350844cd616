// Bracketing and sectioning, as in algorithms 3.5 and 3.6 of Nocedal and Wright's Numerical Optimization.

#include <cornu/trainer/optimizers/lbfgs/line_search.h>

#include <algorithm>
#include <cmath>

namespace cornu::optimizers {
namespace {

constexpr double kSufficientDecrease = 1e-4;
constexpr double kCurvature = 0.9;
constexpr double kGrowth = 4;
/// The share of a bracket at each end in which no probe falls, so that it always shrinks.
constexpr double kMargin = 0.1;

bool is_finite(const LinePoint& point) { return std::isfinite(point.value) && std::isfinite(point.slope); }

/// Where the cubic with both points' values and slopes is lowest.
double next_in_bracket(const LinePoint& low, const LinePoint& far) {
  const double width = far.step - low.step;
  if (!is_finite(far)) return low.step + (kMargin * width);
  const double bend = low.slope + far.slope - (3 * (far.value - low.value) / width);
  const double root = std::copysign(std::sqrt((bend * bend) - (low.slope * far.slope)), width);
  const double share = 1 - ((far.slope + root - bend) / (far.slope - low.slope + (2 * root)));
  return low.step + (width * (std::isfinite(share) ? std::clamp(share, kMargin, 1 - kMargin) : 0.5));
}

}  // namespace

std::optional<LinePoint> search_line(FunctionRef<LinePoint(double)> probe, const LinePoint& origin, double step,
                                     int64_t most_probes) {
  // `low` is the best so far, and slopes down towards `far`, the other end of the bracket once there is one.
  LinePoint low = origin;
  std::optional<LinePoint> far;
  for (int64_t probes = 0; probes < most_probes && step != low.step; ++probes) {
    const LinePoint point = probe(step);
    if (!is_finite(point) || point.value >= low.value ||
        point.value > origin.value + (kSufficientDecrease * step * origin.slope)) {
      far = point;
    } else {
      if (std::abs(point.slope) <= -kCurvature * origin.slope) return point;
      if (point.slope * (point.step - low.step) > 0) far = low;
      low = point;
    }
    step = far ? next_in_bracket(low, *far) : kGrowth * step;
  }
  return low.step != origin.step ? std::optional(low) : std::nullopt;
}

}  // namespace cornu::optimizers
