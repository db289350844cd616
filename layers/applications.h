#pragma once
// The layers that models of `keras.applications` define for themselves, and save under their own modules.

#include <cornu/layers/layer.h>

namespace cornu::layers::applications {

/// ConvNeXt's. In training, zeroes each sample with probability `drop_path_rate`, and scales up the others.
class StochasticDepth : public Layer {
 public:
  explicit StochasticDepth(double drop_path_rate, const LayerOptions& options = {});
  static StochasticDepth from_config(const Config& config);
  Config get_config() const override;

 protected:
  TensorTree call(const TensorTree& inputs, const CallOptions& options) override;

 private:
  double rate_;
  random::Seed seed_;
};

/// ConvNeXt's. Multiplies by a weight for each of `projection_dim` channels, which starts at `init_values`.
class LayerScale : public Layer {
 public:
  LayerScale(double init_values, int64_t projection_dim, const LayerOptions& options = {});
  static LayerScale from_config(const Config& config);
  Config get_config() const override;

 protected:
  void build(const SpecTree& inputs) override;
  TensorTree call(const TensorTree& inputs, const CallOptions& options) override;

 private:
  double init_values_;
  int64_t projection_dim_;
  Variable gamma_;
};

/// InceptionResNetV2's. `a + b * scale` for the inputs {a, b}.
class CustomScaleLayer : public Layer {
 public:
  explicit CustomScaleLayer(double scale, const LayerOptions& options = {});
  static CustomScaleLayer from_config(const Config& config);
  Config get_config() const override;

 protected:
  TensorTree call(const TensorTree& inputs, const CallOptions& options) override;

 private:
  double scale_;
};

}  // namespace cornu::layers::applications
