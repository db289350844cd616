#pragma once

#include <cornu/core/ops/axes.h>
#include <cornu/layers/activations.h>
#include <cornu/layers/layer.h>

namespace cornu::layers {

/// Applies an activation function.
class Activation : public Layer {
 public:
  explicit Activation(ActivationFunction activation, const LayerOptions& options = {});
  static Activation from_config(const Config& config);
  Config get_config() const override;

 protected:
  TensorTree call(const TensorTree& inputs, const CallOptions& options) override;

 private:
  ActivationFunction activation_;
};

struct SoftmaxOptions {
  CORNU_LAYER_OPTIONS((Axes, axis, -1))
};

/// Softmax along one axis or several. A mask must broadcast to the input: where it is false, the output is 0.
class Softmax : public Layer {
 public:
  using Options = SoftmaxOptions;

  explicit Softmax(const Options& options = {});
  Config get_config() const override;

 protected:
  TensorTree call(const TensorTree& inputs, const CallOptions& options) override;

 private:
  Options options_;
};

}  // namespace cornu::layers
