#include <cornu/core/format.h>
#include <cornu/core/ops/operators.h>
#include <cornu/core/random/random.h>
#include <cornu/layers/applications.h>
#include <cornu/layers/initializers.h>
#include <cornu/layers/positional.h>

namespace cornu::layers::applications {
namespace {
const Registration kApplicationLayers([] {
  register_builtin<StochasticDepth>("keras.src.applications.convnext", "StochasticDepth");
  register_builtin<LayerScale>("keras.src.applications.convnext", "LayerScale");
  register_builtin<CustomScaleLayer>("keras.src.applications.inception_resnet_v2", "CustomScaleLayer");
});
}  // namespace

StochasticDepth::StochasticDepth(double drop_path_rate, const LayerOptions& options)
    : Layer(options),
      rate_(checked("StochasticDepth", "drop_path_rate", drop_path_rate, rules::kBelowOne)),
      seed_(add_seed_generator()) {
  set_input_spec({.min_rank = 1});
}

StochasticDepth StochasticDepth::from_config(const Config& config) {
  return from_positional<StochasticDepth, LayerOptions, double>(ConfigReader(config), {"drop_path_rate"});
}

Config StochasticDepth::get_config() const { return with_entries(Layer::get_config(), {{"drop_path_rate", rate_}}); }

TensorTree StochasticDepth::call(const TensorTree& inputs, const CallOptions& options) {
  if (!options.training) return inputs;
  return random::dropout(inputs, rate_, Shape(Ints(inputs.leaf().rank(), 1)).with(0, kUnknown), seed_);
}

LayerScale::LayerScale(double init_values, int64_t projection_dim, const LayerOptions& options)
    : Layer(options),
      init_values_(checked("LayerScale", "init_values", init_values, rules::kFinite)),
      projection_dim_(checked("LayerScale", "projection_dim", projection_dim, rules::kPositive)) {
  set_input_spec({.min_rank = 1, .axes = {{-1, projection_dim}}});
}

LayerScale LayerScale::from_config(const Config& config) {
  return from_positional<LayerScale, LayerOptions, double, int64_t>(ConfigReader(config),
                                                                    {"init_values", "projection_dim"});
}

Config LayerScale::get_config() const {
  return with_entries(Layer::get_config(), {{"init_values", init_values_}, {"projection_dim", projection_dim_}});
}

void LayerScale::build(const SpecTree& /*inputs*/) {
  gamma_ = add_weight("gamma", {projection_dim_}, {.initializer = initializers::Constant(init_values_)});
}

TensorTree LayerScale::call(const TensorTree& inputs, const CallOptions& /*options*/) { return inputs * gamma_; }

CustomScaleLayer::CustomScaleLayer(double scale, const LayerOptions& options)
    : Layer(options), scale_(checked("CustomScaleLayer", "scale", scale, rules::kFinite)) {}

CustomScaleLayer CustomScaleLayer::from_config(const Config& config) {
  return from_positional<CustomScaleLayer, LayerOptions, double>(ConfigReader(config), {"scale"});
}

Config CustomScaleLayer::get_config() const { return with_entries(Layer::get_config(), {{"scale", scale_}}); }

TensorTree CustomScaleLayer::call(const TensorTree& inputs, const CallOptions& /*options*/) {
  if (!inputs.is_list() || inputs.size() != 2) fail("expected a list of two inputs, got {}", specs_of(inputs));
  return inputs[0] + (inputs[1] * scale_);
}

}  // namespace cornu::layers::applications
