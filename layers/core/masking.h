#pragma once
// Layers that hand their input on.

#include <cornu/layers/layer.h>

namespace cornu::layers {

/// Returns its inputs, with their masks.
class Identity : public Layer {
 public:
  explicit Identity(const LayerOptions& options = {});

 protected:
  TensorTree call(const TensorTree& inputs, const CallOptions& options) override;
};

struct MaskingOptions {
  CORNU_LAYER_OPTIONS((double, mask_value, 0.0))
};

/// Masks each step whose features all equal `mask_value`, and sets them to 0.
class Masking : public Layer {
 public:
  using Options = MaskingOptions;
  explicit Masking(const Options& options = {});
  Config get_config() const override;

 protected:
  TensorTree call(const TensorTree& inputs, const CallOptions& options) override;
  TensorTree compute_mask(const TensorTree& inputs, const TensorTree& mask) override;

 private:
  Tensor kept_steps(const Tensor& x) const;

  Options options_;
};

}  // namespace cornu::layers
