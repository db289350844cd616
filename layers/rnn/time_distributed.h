#pragma once

#include <cornu/layers/layer.h>

namespace cornu::layers {

/// Calls a layer on each step of (batch, steps, ...) in turn, as one loop, and stacks the results along the same axis.
/// Each step is a batch of its own, so a BatchNormalization takes its statistics step by step.
class TimeDistributed : public Layer {
 public:
  explicit TimeDistributed(const Ref<Layer>& layer, const LayerOptions& options = {});
  static TimeDistributed from_config(const Config& config);
  Config get_config() const override;

  const Ref<Layer>& layer() const { return layer_; }

 protected:
  void build(const SpecTree& inputs) override;
  TensorTree call(const TensorTree& inputs, const CallOptions& options) override;

 private:
  Ref<Layer> layer_;
};

}  // namespace cornu::layers
