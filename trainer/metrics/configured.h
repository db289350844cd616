#pragma once
// For Cornu's own code.

#include <cornu/layers/metric.h>

namespace cornu::metrics {

/// The type, if a metric's result can have it.
DType result_type(DType dtype);

/// A metric that saves the options that it was made with. Its sums are float64.
class ConfiguredMetric : public Metric {
 public:
  Direction direction() const override { return direction_; }
  Config get_config() const override;

 protected:
  /// Checks and keeps options that have a `name` and a `dtype`. `owner` names the class in errors, and `positional`
  /// has its other arguments.
  template <class O>
  ConfiguredMetric(std::string_view owner, const O& options, Direction direction, Config positional = Config::dict())
      : Metric(options.name, options.dtype),
        config_(write_options(checked(owner, options), std::move(positional))),
        direction_(direction) {}

  /// Adds to sums that are made on the first call, in the shape of the first terms. Later ones must have that too.
  void accumulate(Variable& sums, const char* name, const Tensor& terms);

 private:
  Config config_;
  Direction direction_;
};

}  // namespace cornu::metrics
