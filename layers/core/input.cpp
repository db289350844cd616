#include <cornu/core/format.h>
#include <cornu/core/ops/creation.h>
#include <cornu/core/ops/shaping.h>
#include <cornu/layers/core/input.h>
#include <cornu/layers/layer_call.h>

namespace cornu {

Tensor Input(const Shape& shape, const InputOptions& options) {
  return layers::InputLayer::symbol(layers::InputLayer(shape, options));
}

namespace layers {
namespace {

const Registration kInputLayer([] { register_builtin<InputLayer>("keras.layers", "InputLayer"); });

TensorSpec batched_spec(const Shape& shape, const InputOptions& options) {
  Ints dims = shape.dims();
  dims.insert(dims.begin(), checked("Input", "batch_size", options.batch_size, rules::kPositive).value_or(kUnknown));
  return {dims, options.dtype};
}

}  // namespace

InputLayer::InputLayer(std::string name, TensorSpec spec) : Layer({.name = std::move(name)}), spec_(std::move(spec)) {
  check_argument("Input", "each size of its shape", write_config(spec_.shape), rules::kNonNegative);
  set_autocast(false);
  set_supports_masking(true);
  set_input_spec({});
}

InputLayer::InputLayer(const Shape& shape, const InputOptions& options)
    : InputLayer(options.name, batched_spec(shape, options)) {}

InputLayer InputLayer::from_spec(TensorSpec spec, std::string name) { return {std::move(name), std::move(spec)}; }

InputLayer InputLayer::from_config(const Config& config) {
  ConfigReader reader(config);
  // tf.keras has the longer key.
  TensorSpec spec{
      reader.take<Shape>(config.find("batch_input_shape") != nullptr ? "batch_input_shape" : "batch_shape")};
  std::string name;
  reader.take_into("dtype", spec.dtype);
  reader.take_into("name", name);
  reader.allow({{"sparse", false}, {"ragged", false}, {"optional", false}}).finish();
  return from_spec(std::move(spec), std::move(name));
}

Config InputLayer::get_config() const {
  return Config::dict({{"batch_shape", write_config(spec_.shape)},
                       {"dtype", write_config(spec_.dtype)},
                       {"sparse", false},
                       {"ragged", false},
                       {"name", name()},
                       {"optional", false}});
}

Tensor InputLayer::symbol(const Ref<InputLayer>& layer) {
  layer->build_for(SpecTree(layer->spec()));
  Tensors none;
  const auto operation = std::make_shared<LayerCall>(layer, TensorTree(), CallOptions(), none);
  operation->note_outputs(Tensors(1));
  return symbolic_outputs({operation, {}, {layer->spec()}}).front();
}

Ref<InputLayer> InputLayer::of(const Tensor& tensor) {
  if (!tensor.defined() || !tensor.is_symbolic()) return {};
  const SymbolicCall& call = *symbol_of(tensor).call;
  const LayerCall* layer_call = as_layer_call(call);
  return layer_call != nullptr && call.inputs.empty() ? layer_call->layer().as<InputLayer>() : Ref<InputLayer>();
}

TensorTree InputLayer::call(const TensorTree& inputs, const CallOptions& /*options*/) {
  const Shape& expected = spec_.shape;
  Tensor x = inputs;
  if (x.rank() == expected.rank() + 1 && x.dim(-1) == 1) {
    x = ops::squeeze(x, -1);
  } else if (x.rank() + 1 == expected.rank() && expected[-1] == 1) {
    x = ops::expand_dims(x, -1);
  }
  if (!(expected.rank() == 0 ? expected : expected.with(0, kUnknown)).matches(x.shape())) {
    fail("expected shape {}, got shape {}", expected, inputs.leaf().shape());
  }
  return x.dtype() == spec_.dtype ? x : ops::cast(x, spec_.dtype);
}

}  // namespace layers
}  // namespace cornu
