#pragma once

#include <cornu/core/config.h>

namespace cornu::metrics {

/// An argument that is absent, a number or a list of numbers: `{}`, `0.3` or `{0.3, 0.7}`.
class NumberList {
 public:
  NumberList() = default;
  NumberList(double number) : values_{number}, single_(true) {}
  NumberList(std::initializer_list<double> numbers) : values_(numbers) {}
  NumberList(std::vector<double> numbers) : values_(std::move(numbers)) {}

  bool empty() const { return values_.empty(); }
  /// Whether this was made from one number, and not from a list.
  bool is_single() const { return single_; }
  const std::vector<double>& values() const { return values_; }

 private:
  std::vector<double> values_;
  bool single_ = false;
};

}  // namespace cornu::metrics

/// Null, a number or a list. Keras's `__numpy__` and `__tensor__` forms can be read too.
template <>
struct cornu::ConfigTraits<cornu::metrics::NumberList> {
  static Config write(const metrics::NumberList& numbers);
  static metrics::NumberList read(const Config& config);
};
