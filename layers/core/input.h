#pragma once

#include <cornu/layers/layer.h>

namespace cornu {

struct InputOptions {
  /// By default any.
  std::optional<int64_t> batch_size = std::nullopt;
  DType dtype = DType::Float32;
  std::string name = {};
};

/// A symbolic tensor that stands for a model's input. `shape` leaves out the batch axis, and may hold kUnknown.
Tensor Input(const Shape& shape, const InputOptions& options = {});  // NOLINT(readability-identifier-naming)

namespace layers {

/// Where an `Input` comes from. Called on a tensor, it fits that to the input, as a model does with what it is given:
/// casts it, adds or drops a last axis of size 1, and refuses any other difference of shape but the batch size.
class InputLayer : public Layer {
 public:
  using Options = InputOptions;
  explicit InputLayer(const Shape& shape, const Options& options = {});
  /// `spec` includes the batch axis.
  static InputLayer from_spec(TensorSpec spec, std::string name = {});
  static InputLayer from_config(const Config& config);
  Config get_config() const override;

  const TensorSpec& spec() const { return spec_; }
  /// A symbolic tensor for the input that the layer describes.
  static Tensor symbol(const Ref<InputLayer>& layer);
  /// The layer that a tensor from `Input` comes from; empty for any other tensor.
  static Ref<InputLayer> of(const Tensor& tensor);

 protected:
  TensorTree call(const TensorTree& inputs, const CallOptions& options) override;

 private:
  InputLayer(std::string name, TensorSpec spec);

  TensorSpec spec_;
};

}  // namespace layers
}  // namespace cornu
