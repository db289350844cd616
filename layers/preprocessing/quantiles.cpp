#include <cornu/layers/preprocessing/quantiles.h>

#include <algorithm>
#include <cmath>

namespace cornu::layers {

void QuantileSketch::add(std::vector<float> values) {
  std::ranges::sort(values);
  const auto count = static_cast<double>(values.size());
  const double weight = std::clamp(count / (1 / epsilon_), 1.0, std::max(count, 1.0));
  const auto stride = static_cast<size_t>(weight);
  for (size_t i = stride - 1; i < values.size(); i += stride) points_.push_back({values[i], weight});
  std::ranges::stable_sort(points_, {}, &Point::value);
  if (static_cast<double>(points_.size()) * epsilon_ >= 1) {
    points_ = resampled(epsilon_, static_cast<int64_t>(std::ceil(1 / epsilon_)));
  }
}

std::vector<double> QuantileSketch::cuts(int64_t parts) const {
  std::vector<double> values;
  for (const Point& point : resampled(1 / static_cast<double>(parts), parts - 1)) {
    values.push_back(static_cast<float>(point.value));
  }
  return values;
}

std::vector<QuantileSketch::Point> QuantileSketch::resampled(double step, int64_t count) const {
  std::vector<double> ranks;
  double total = 0;
  for (const Point& point : points_) ranks.push_back(total += point.weight);

  std::vector<Point> result;
  double previous = 0;
  for (int64_t i = 1; i <= count; ++i) {
    const double rank = std::clamp(static_cast<double>(i) * step * total, ranks.front(), total);
    const auto above = static_cast<size_t>(std::ranges::lower_bound(ranks, rank) - ranks.begin());
    double value = points_[above].value;
    if (above > 0) value = std::lerp(value, points_[above - 1].value, (ranks[above] - rank) / points_[above].weight);
    result.push_back({value, rank - previous});
    previous = rank;
  }
  return result;
}

}  // namespace cornu::layers
