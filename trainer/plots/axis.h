#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace cornu::plots {

/// A scale from numbers to places between 0 and 1, with ticks at round numbers.
class Axis {
 public:
  struct Tick {
    double place;
    std::string label;
  };

  /// For finite values, of which there may be none. It begins and ends at a tick.
  static Axis for_values(std::span<const double> values);
  /// From one whole number to another, with ticks only at whole numbers.
  static Axis for_counts(double first, double last);

  double place(double value) const { return along(logarithmic_ ? log_of(value) : value); }
  bool logarithmic() const { return logarithmic_; }
  const std::vector<Tick>& ticks() const { return ticks_; }

 private:
  /// The distance between two doubles need not fit in one.
  using Wide = long double;

  static Wide log_of(double value);
  double along(Wide scaled) const { return static_cast<double>((scaled - low_) / (high_ - low_)); }
  void add_ticks(Wide step);

  bool logarithmic_ = false;
  /// Powers of ten if it is logarithmic.
  Wide low_ = 0;
  Wide high_ = 1;
  std::vector<Tick> ticks_;
};

}  // namespace cornu::plots
