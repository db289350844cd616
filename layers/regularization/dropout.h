#pragma once

#include <cornu/layers/layer.h>

namespace cornu::layers {

/// Elements share their fate along the axes where `noise_shape` is 1; kUnknown there stands for the input's size.
struct DropoutOptions {
  CORNU_LAYER_OPTIONS((std::optional<Shape>, noise_shape, {}, rules::kPositive), (std::optional<int64_t>, seed, {}))
};

/// In training, zeroes each element with probability `rate` and divides the others by 1 - rate. Otherwise the identity.
class Dropout : public Layer {
 public:
  explicit Dropout(double rate, const DropoutOptions& options = {});
  static Dropout from_config(const Config& config);
  Config get_config() const override;

 protected:
  TensorTree call(const TensorTree& inputs, const CallOptions& options) override;

 private:
  double rate_;
  DropoutOptions options_;
  random::Seed seed_;
};

}  // namespace cornu::layers
