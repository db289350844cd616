// A Sequential model as Keras saves it.

#include <cornu/trainer/models/sequential.h>
#include <cornu/trainer/saving/layer_config.h>

namespace cornu {
namespace {
const Registration kSequentialClass([] { register_builtin<Sequential>("keras", "Sequential"); });
}  // namespace

Config Sequential::get_config() const {
  Config config = Layer::get_config();
  if (typeid(*this) != typeid(Sequential)) return config;
  const saving::LayerWriter writer(*this);
  Config entries = Config::list();
  if (input_layer_) entries.push_back(writer.write(*input_layer_));
  for (const Ref<Layer>& layer : stack_) entries.push_back(writer.write(*layer));
  config.set("layers", std::move(entries));
  return config;
}

Ref<Sequential> Sequential::from_config(const Config& config) {
  auto options = saving::read_model_options(config, {"layers", "build_input_shape"});
  const bool trainable = std::exchange(options.trainable, true);
  const auto model = make<Sequential>(options);
  const saving::LayerReader reader;
  uint64_t calls = 1;
  for (const Config& entry : config["layers"].items()) {
    const Ref<Layer> layer = reader.read(entry);
    reader.count_calls(layer.get(), 1, calls);
    model->add(layer);
  }
  reader.note_calls(model, calls);
  if (const Config* shape = config.find("build_input_shape")) {
    saving::build_from_config(*model, Config::dict({{"input_shape", *shape}}));
  }
  if (!trainable) saving::freeze_alone(*model);
  return model;
}

}  // namespace cornu
