#include <cornu/core/format.h>
#include <cornu/layers/preprocessing/pipeline.h>
#include <cornu/layers/sublayer_config.h>

namespace cornu::layers {
namespace {
const Registration kPipeline([] { register_builtin<Pipeline>("keras.layers", "Pipeline"); });
}  // namespace

Pipeline::Pipeline(const std::vector<Ref<Layer>>& layers, const Options& options) : Layer({.name = options.name}) {
  if (layers.empty()) fail("Pipeline: layers must hold at least one layer, got none");
  for (const Ref<Layer>& layer : layers) {
    if (!layer) fail("Pipeline: layers must all be layers, but number {} is empty", layers_.size() + 1);
    layers_.push_back(add_layer(layer));
  }
  // Each layer casts for itself.
  set_autocast(false);
}

Pipeline Pipeline::from_config(const Config& config) {
  ConfigReader reader(config);
  std::vector<Ref<Layer>> layers;
  for (const Config& saved : reader.take<std::vector<Config>>("layers")) layers.push_back(detail::read_sublayer(saved));
  return Pipeline(layers, reader.finish<Options>());
}

/// Keras's takes none of the other arguments of a layer.
Config Pipeline::get_config() const {
  Config layers = Config::list();
  for (const Ref<Layer>& layer : layers_) layers.push_back(detail::write_sublayer(layer));
  return Config::dict({{"layers", layers}, {"name", name()}});
}

TensorTree Pipeline::call(const TensorTree& inputs, const CallOptions& options) {
  TensorTree x = inputs;
  for (const Ref<Layer>& layer : layers_) x = layer(x, {.training = options.training || !options.training.given()});
  return x;
}

}  // namespace cornu::layers
