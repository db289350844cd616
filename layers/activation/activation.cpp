#include <cornu/core/format.h>
#include <cornu/core/ops/ops.h>
#include <cornu/layers/activation/activation.h>

namespace cornu::layers {
namespace {

const Registration kActivationLayers([] {
  register_builtin<Activation>("keras.layers", "Activation");
  register_builtin<Softmax>("keras.layers", "Softmax");
});

bool mask_broadcasts(const Shape& mask, const Shape& input) {
  bool fits = mask.rank() <= input.rank();
  for (int64_t axis = -1; fits && axis >= -mask.rank(); --axis) fits = mask[axis] == 1 || mask[axis] == input[axis];
  return fits;
}

}  // namespace

Activation::Activation(ActivationFunction activation, const LayerOptions& options)
    : Layer(options), activation_(std::move(activation)) {
  set_supports_masking(true);
}

Activation Activation::from_config(const Config& config) {
  ConfigReader reader(config);
  auto activation = reader.take<ActivationFunction>("activation");
  return Activation(std::move(activation), reader.finish<LayerOptions>());
}

Config Activation::get_config() const {
  Config config = Layer::get_config();
  config.set("activation", write_config(activation_));
  return config;
}

TensorTree Activation::call(const TensorTree& inputs, const CallOptions& /*options*/) { return activation_(inputs); }

Softmax::Softmax(const Options& options) : Layer(options), options_(options) { set_supports_masking(true); }

Config Softmax::get_config() const { return write_options(options_, Layer::get_config()); }

TensorTree Softmax::call(const TensorTree& inputs, const CallOptions& options) {
  const Tensor& x = inputs;
  if (options.mask.is_none()) return ops::softmax(x, options_.axis);
  Tensor keep = options.mask;
  if (!mask_broadcasts(keep.shape(), x.shape())) {
    fail("its mask must broadcast to its input, got shapes {} and {}", keep.shape(), x.shape());
  }
  if (keep.dtype() != DType::Bool) keep = keep > 0.5;
  // Finite, so that a row that is wholly masked gives no NaN.
  const double hidden = x.dtype() == DType::Float16 ? -6e4 : -1e9;
  return ops::where(keep, ops::softmax(ops::where(keep, x, hidden), options_.axis), 0.0);
}

}  // namespace cornu::layers
