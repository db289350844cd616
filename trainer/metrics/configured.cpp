#include <cornu/core/format.h>
#include <cornu/core/ops/creation.h>
#include <cornu/trainer/metrics/configured.h>

namespace cornu::metrics {

DType result_type(DType dtype) {
  if (dtype != DType::Float32 && dtype != DType::Float64) {
    fail("a metric's dtype must be float32 or float64, got {}", dtype);
  }
  return dtype;
}

Config ConfiguredMetric::get_config() const {
  Config config = config_;
  config.set("name", name());
  return config;
}

void ConfiguredMetric::accumulate(Variable& sums, const char* name, const Tensor& terms) {
  if (!sums.defined()) sums = add_variable(name, terms.shape(), DType::Float64);
  if (sums.shape() != terms.shape()) {
    fail("the metric \"{}\" keeps sums of shape {}, but these predictions give {}: their number of columns has changed",
         this->name(), sums.shape(), terms.shape());
  }
  sums.assign_add(ops::cast(terms, DType::Float64));
}

}  // namespace cornu::metrics
