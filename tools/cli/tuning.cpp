#include <cornu/core/format.h>
#include <cornu/core/registry.h>
#include <cornu/layers/core/dense.h>
#include <cornu/tools/cli/flags.h>
#include <cornu/tools/cli/tuning.h>
#include <cornu/trainer/data/images/files.h>
#include <cornu/trainer/models/functional.h>
#include <cornu/trainer/models/sequential.h>

#include <algorithm>

namespace cornu::cli {
namespace {

/// The layers that compute, in the order of the summary.
std::vector<Ref<Layer>> working_layers(const Model& model) {
  std::vector<Ref<Layer>> all = model.layers();
  std::erase_if(all, [](const Ref<Layer>& layer) { return static_cast<bool>(layer.as<layers::InputLayer>()); });
  return all;
}

size_t place_of_head(const std::vector<Ref<Layer>>& all, const Request& request) {
  for (size_t place = all.size(); place-- > 0;) {
    if (!all[place]->weights().empty()) return place;
  }
  fail("{}: the model has no layer with weights", request.model);
}

int64_t units_of_new_head(const layers::Dense& head, const Request& request) {
  if (request.new_head > 0) return *request.new_head;
  const int64_t classes = std::ssize(data::images::classes_in(request.samples.images));
  if (classes < 2)
    fail("{}: --new-head needs 2 or more subfolders as classes, got {}", request.samples.images, classes);
  if (head.units() > 1) return classes;
  if (classes > 2) {
    fail("{}: the head has one unit, for two classes, so its activation and loss don't suit {}", request.model,
         classes);
  }
  return 1;
}

/// The config of a Sequential or a Functional model, with another size for one of its Dense layers.
Config with_units(Config model, const std::string& layer, int64_t units) {
  Config entries = Config::list();
  for (Config entry : model["layers"].items()) {
    if (Config own = entry["config"]; own["name"] == layer) {
      own.set("units", units);
      own.set("trainable", true);
      entry.set("config", own);
    }
    entries.push_back(entry);
  }
  model.set("layers", entries);
  return model;
}

void copy_weights(const Layer& from, Layer& to) {
  to.set_weights(from.get_weights());
  const Variables old = from.weights();
  for (size_t i = 0; const Variable& weight : to.weights()) weight.set_trainable(old[i++].trainable());
}

}  // namespace

Ref<Model> with_new_head(const Model& model, const Request& request) {
  if (const Ports outputs = outputs_of(model); outputs.specs.flatten().size() != 1) {
    fail("{}: --new-head needs a model with one output, but it gives {}", request.model, outputs.specs);
  }
  const std::vector<Ref<Layer>> all = working_layers(model);
  const Ref<Layer>& last = all[place_of_head(all, request)];
  const auto head = last.as<layers::Dense>();
  if (!head) {
    fail("{}: --new-head replaces a Dense layer, but the last layer with weights is {}", request.model,
         last->describe());
  }
  const Config config = with_units(model.get_config(), head->name(), units_of_new_head(*head, request));
  const Ref<Model> made = dynamic_cast<const Sequential*>(&model) != nullptr
                              ? Ref<Model>(Sequential::from_config(config))
                              : Ref<Model>(Functional::from_config(config));
  if (!made->built()) made->build_for(model.build_inputs());
  for (const Ref<Layer>& layer : all) {
    if (layer != last) copy_weights(*layer, *made->get_layer(layer->name()));
  }
  made->compile_from_config(model.get_compile_config());

  made->metadata = model.metadata;
  remember_classes(*made, {});
  std::optional<data::CsvSchema> schema = remembered_schema(model, request);
  if (schema) schema->targets.clear();
  remember_schema(*made, schema);
  return made;
}

void freeze_layers(Model& model, const Request& request) {
  const std::vector<Ref<Layer>> all = working_layers(model);
  const std::string& last = *request.freeze;
  const size_t head = place_of_head(all, request);
  std::vector<std::string> names;
  for (const Ref<Layer>& layer : all) names.push_back(layer->name());

  std::optional<size_t> count = last.empty() ? head : to_number<size_t>(last);
  if (const auto named = std::ranges::find(names, last); named != names.end()) count = named - names.begin() + 1;
  if (!count) fail(R"({}: --freeze names "{}", but the layers are {})", request.model, last, join(names));
  if (count > head) {
    fail("{}: --freeze {} leaves nothing to train: the last layer with weights is number {}, {}", request.model, last,
         head + 1, all[head]->describe());
  }
  model.set_trainable(true);
  for (size_t i = 0; i < *count; ++i) all[i]->set_trainable(false);
}

}  // namespace cornu::cli
