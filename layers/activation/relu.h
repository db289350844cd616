#pragma once

#include <cornu/layers/layer.h>

namespace cornu::layers {

struct ReLUOptions {
  CORNU_LAYER_OPTIONS((std::optional<double>, max_value, std::nullopt, rules::kNonNegative),
                      (double, negative_slope, 0.0, rules::kNonNegative), (double, threshold, 0.0, rules::kNonNegative))
};

/// `min(x, max_value)` above the threshold, and `negative_slope * (x - threshold)` elsewhere. NaN stays.
class ReLU : public Layer {
 public:
  using Options = ReLUOptions;
  explicit ReLU(const Options& options = {});
  Config get_config() const override;

 protected:
  TensorTree call(const TensorTree& inputs, const CallOptions& options) override;

 private:
  Options options_;
};

}  // namespace cornu::layers
