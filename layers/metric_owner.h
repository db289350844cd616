#pragma once
// For Cornu's own code.

#include <cornu/layers/metric.h>

namespace cornu {

/// A mix-in that gives a layer further metrics, which `Layer::metrics_variables` then includes.
class MetricOwner {
 public:
  virtual ~MetricOwner() = default;
  /// All of them, with the layer's `tracked_metrics`.
  virtual std::vector<Ref<Metric>> metrics() const = 0;
};

}  // namespace cornu
