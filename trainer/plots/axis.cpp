#include <cornu/core/format.h>
#include <cornu/trainer/plots/axis.h>

#include <algorithm>
#include <cmath>

namespace cornu::plots {
namespace {

constexpr int kMostIntervals = 6;
/// Above this ratio of the largest value to the smallest, a linear scale would flatten most of a curve.
constexpr double kLogRatio = 1000;
/// Below this share of their size, values differ by little more than float32's rounding.
constexpr double kFlatShare = 1e-5;
/// The share of a step by which a float32 such as 0.1 may miss its tick and still count as on it.
constexpr long double kTickSlack = 1e-4L;

int exponent_of(long double value) { return static_cast<int>(std::floor(std::log10(value) + 1e-9L)); }

/// The smallest of 1, 2 and 5 times a power of ten that cuts `span` into few enough intervals.
long double round_step(long double span) {
  const long double least = span / kMostIntervals;
  const long double power = std::pow(10.0L, exponent_of(least));
  for (const int factor : {1, 2, 5}) {
    if (factor * power >= least * (1 - kTickSlack)) return factor * power;
  }
  return 10 * power;
}

/// With just the digits that tell ticks a `step` apart, on an axis that reaches `largest`.
std::string tick_label(long double value, long double step, long double largest) {
  if (value == 0) return "0";
  const int first = exponent_of(largest);
  const int last = exponent_of(step);
  if (first < -3 || first > 6) return strformat("{:.{}e}", value, first - last);
  return strformat("{:.{}f}", value, std::max(-last, 0));
}

}  // namespace

Axis::Wide Axis::log_of(double value) { return std::log10(Wide{value}); }

Axis Axis::for_values(std::span<const double> values) {
  Axis axis;
  if (values.empty()) return axis;
  const auto [least, most] = std::ranges::minmax(values);
  axis.logarithmic_ = least > 0 && most / least > kLogRatio;
  Wide low = axis.logarithmic_ ? log_of(least) : least;
  Wide high = axis.logarithmic_ ? log_of(most) : most;
  if (const Wide size = std::max(-low, high); high - low <= size * kFlatShare) {
    const Wide margin = size == 0 ? 1 : size / 10;
    low -= margin;
    high += margin;
  }
  const Wide step = std::max<Wide>(round_step(high - low), axis.logarithmic_ ? 1 : 0);
  axis.low_ = std::floor((low / step) + kTickSlack) * step;
  axis.high_ = std::ceil((high / step) - kTickSlack) * step;
  axis.add_ticks(step);
  return axis;
}

Axis Axis::for_counts(double first, double last) {
  Axis axis;
  const Wide span = Wide{last} - first;
  const Wide margin = span == 0 ? 0.5L : span / 25;
  axis.low_ = first - margin;
  axis.high_ = last + margin;
  axis.add_ticks(span <= kMostIntervals ? 1 : round_step(span));
  // A long run's margin reaches below the first count there can be.
  std::erase_if(axis.ticks_, [&](const Tick& tick) { return tick.place < axis.place(first - 0.5); });
  return axis;
}

void Axis::add_ticks(Wide step) {
  const Wide first = std::ceil((low_ / step) - kTickSlack);
  const auto count = static_cast<int>(std::floor((high_ / step) + kTickSlack) - first) + 1;
  for (int i = 0; i < count; ++i) {
    const Wide value = (first + i) * step;
    ticks_.push_back({along(value), logarithmic_ ? strformat("{:g}", std::pow(10.0L, value))
                                                 : tick_label(value, step, std::max(-low_, high_))});
  }
}

}  // namespace cornu::plots
