#include <cornu/trainer/models/functional.h>
#include <cornu/trainer/models/sequential.h>
#include <cornu/trainer/saving/errors.h>
#include <cornu/trainer/saving/extras.h>
#include <cornu/trainer/saving/weight_paths.h>
#include <cornu/trainer/tree_config.h>

#include <unordered_set>

namespace cornu::saving {
namespace {

constexpr int64_t kExtrasVersion = 1;

/// `["float32", [null, 3]]` for each spec.
Config write_specs(const SpecTree& specs) {
  return write_tree(
      specs, [](const TensorSpec& spec) { return Config::list({write_config(spec.dtype), write_config(spec.shape)}); });
}

SpecTree read_specs(const Config& config) {
  return read_tree<TensorSpec>(config, starts_with_string, [](const Config& spec) {
    if (spec.items().size() != 2) fail("expected [dtype, shape], got {}", spec);
    return TensorSpec{read_config<Shape>(spec.items()[1]), read_config<DType>(spec.items()[0])};
  });
}

/// Whether the layer's config is enough to build it and its sublayers.
bool builds_itself(const Layer& layer) {
  const auto* sequential = dynamic_cast<const Sequential*>(&layer);
  return sequential != nullptr ? bool{sequential->input_layer()} : dynamic_cast<const Functional*>(&layer) != nullptr;
}

Config write_layer_extras(const Layer& layer, bool with_build) {
  Config record = Config::dict();
  if (with_build) {
    record.set("build_inputs", write_specs(layer.build_inputs()));
    record.set("build_arguments", write_specs(layer.build_arguments()));
  }
  std::vector<Ints> seeds;
  for (const Variable& state : layer.own_seed_states()) seeds.push_back(state.value().to_vector<int64_t>());
  if (!seeds.empty()) record.set("seed_states", write_config(seeds));

  std::vector<size_t> frozen;
  const Variables weights = layer.own_weights();
  for (size_t i = 0; i < weights.size(); ++i) {
    if (layer.trainable() && !weights[i].trainable()) frozen.push_back(i);
  }
  if (!frozen.empty()) record.set("frozen_weights", write_config(frozen));
  return record;
}

void restore_layer_extras(const Layer& layer, const Config& record) {
  std::vector<Ints> seeds;
  std::vector<size_t> frozen;
  ConfigReader reader(record);
  reader.take_into("seed_states", seeds);
  reader.take_into("frozen_weights", frozen);
  reader.ignore({"build_inputs", "build_arguments"}).finish();

  const Variables states = layer.own_seed_states();
  if (!seeds.empty() && seeds.size() != states.size()) {
    fail("it has {} seed generators, but the file has {}", states.size(), seeds.size());
  }
  for (size_t i = 0; i < seeds.size(); ++i) states[i].assign(Tensor(seeds[i], states[i].shape()));
  const Variables weights = layer.own_weights();
  for (const size_t index : frozen) {
    if (index >= weights.size()) fail("it has no weight {} to freeze", index);
    weights[index].set_trainable(false);
  }
}

/// Visits each layer that has a record, and returns the path of a record that has no layer, if there is one.
std::optional<std::string> for_each_record(const Layer& model, const Config& records,
                                           FunctionRef<void(const Layer&, const Config&)> visit) {
  std::unordered_map<std::string_view, const Config*> by_path;
  for (size_t i = 0; i < records.keys().size(); ++i) by_path.emplace(records.keys()[i], &records.items()[i]);
  for_each_placed(model, [&](const PlacedLayer& placed) {
    if (const auto found = by_path.extract(placed.prefix)) visit(*placed.layer, *found.mapped());
  });
  return by_path.empty() ? std::nullopt : std::optional<std::string>(by_path.begin()->first);
}

}  // namespace

Config write_extras(const Layer& model) {
  std::vector<Config::Entry> records;
  std::unordered_set<const Layer*> built_by_config;
  for_each_placed(model, [&](const PlacedLayer& placed) {
    const Layer& layer = *placed.layer;
    if (builds_itself(layer)) {
      built_by_config.insert(&layer);
      for (const Layer::Child& child : layer.children()) {
        if (child.attribute.empty()) built_by_config.insert(child.layer.get());
      }
    }
    Config record = write_layer_extras(layer, layer.built() && !built_by_config.contains(&layer));
    if (!record.keys().empty()) records.emplace_back(placed.prefix, std::move(record));
  });

  Config extras = Config::dict({{"version", kExtrasVersion}});
  extras.set("layers", Config::dict(std::move(records)));
  if (const auto* trainer = dynamic_cast<const Trainer*>(&model)) {
    const ShuffleState& shuffle = trainer->shuffle_state();
    extras.set("shuffle", Config::dict({{"seed", write_config(shuffle.seed)},
                                        {"first_pass", shuffle.first_pass},
                                        {"next_pass", shuffle.next_pass}}));
    extras.set("metadata", trainer->metadata);
  }
  return extras;
}

void check_extras_version(const Config& extras) {
  const int64_t version = extras["version"].as_int();
  if (version != kExtrasVersion) {
    fail("it has version {}, but this Cornu reads version {}{}", version, kExtrasVersion,
         version > kExtrasVersion ? ": a later Cornu wrote it" : "");
  }
}

void restore_builds(Layer& model, const Config& extras) {
  for_each_record(model, extras["layers"], [](const Layer& layer, const Config& record) {
    const Config* inputs = record.find("build_inputs");
    if (inputs == nullptr || layer.built()) return;
    // The walk gives constant layers, but they are all parts of `model`.
    const_cast<Layer&>(layer).build_for(read_specs(*inputs), read_specs(record["build_arguments"]));
  });
}

void restore_extras(Layer& model, const Config& extras) {
  const auto stray = for_each_record(model, extras["layers"], [](const Layer& layer, const Config& record) {
    about(layer.describe(), [&] { restore_layer_extras(layer, record); });
  });
  if (stray) fail(R"(the model has no layer at "{}")", *stray);

  ConfigReader reader(extras);
  reader.ignore({"version", "layers"});
  if (auto* trainer = dynamic_cast<Trainer*>(&model)) {
    ConfigReader shuffle(reader.take<Config>("shuffle"));
    trainer->set_shuffle_state({shuffle.take<std::optional<int64_t>>("seed"), shuffle.take<int64_t>("first_pass"),
                                shuffle.take<int64_t>("next_pass")});
    shuffle.finish();
    trainer->metadata = reader.take<Config>("metadata");
  }
  reader.finish();
}

}  // namespace cornu::saving
