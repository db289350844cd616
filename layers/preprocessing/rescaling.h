#pragma once

#include <cornu/layers/layer.h>
#include <cornu/layers/numbers.h>

namespace cornu::layers {

struct RescalingOptions {
  CORNU_LAYER_OPTIONS((Numbers, offset, 0.0))
};

/// `x * scale + offset`, in the layer's dtype, whatever the input's. Each is a number, or a list with one a channel.
class Rescaling : public Layer {
 public:
  using Options = RescalingOptions;
  explicit Rescaling(Numbers scale, const Options& options = {});
  static Rescaling from_config(const Config& config);
  Config get_config() const override;

 protected:
  TensorTree call(const TensorTree& inputs, const CallOptions& options) override;

 private:
  Numbers scale_;
  RescalingOptions options_;
};

}  // namespace cornu::layers
