#pragma once

#include <cstdint>
#include <vector>

namespace cornu::layers {

/// Approximate quantiles of a stream of batches, from about 1 / epsilon weighted points. They are those that Keras's
/// Discretization finds.
class QuantileSketch {
 public:
  explicit QuantileSketch(double epsilon) : epsilon_(epsilon) {}

  /// The values must be finite.
  void add(std::vector<float> values);
  /// The `parts - 1` values that cut the stream into equal parts. Something must have been added.
  std::vector<double> cuts(int64_t parts) const;

 private:
  struct Point {
    double value;
    /// How many values it stands for: those above the point before, up to its own.
    double weight;
  };

  /// `count` points, with a share of `step` of the weight each.
  std::vector<Point> resampled(double step, int64_t count) const;

  double epsilon_;
  /// In ascending order.
  std::vector<Point> points_;
};

}  // namespace cornu::layers
