#pragma once

#include <cornu/layers/layer.h>

namespace cornu::layers {

struct ActivityRegularizationOptions {
  CORNU_LAYER_OPTIONS((double, l1, 0.0, rules::kFinite), (double, l2, 0.0, rules::kFinite))
};

/// Passes its input on, and adds `l1 * sum(abs(x)) + l2 * sum(x * x)`, divided by the batch size, to the loss.
class ActivityRegularization : public Layer {
 public:
  using Options = ActivityRegularizationOptions;

  explicit ActivityRegularization(const Options& options = {});
  Config get_config() const override;

 protected:
  TensorTree call(const TensorTree& inputs, const CallOptions& options) override;

 private:
  Options options_;
};

}  // namespace cornu::layers
