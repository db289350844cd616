#include <cornu/core/format.h>
#include <cornu/trainer/checkpoint/identity.h>
#include <cornu/trainer/compile/by_name.h>
#include <cornu/trainer/trainer.h>

#include <algorithm>
#include <array>

namespace cornu::checkpoint {
namespace {

/// What may be automatic, what a backup restores, and the inner optimizers, which are listed on their own.
bool is_free(std::string_view key) {
  constexpr std::array<std::string_view, 6> kFree = {"name",          "seed",          "trainable",
                                                     "learning_rate", "optimizer_map", "inner_optimizer"};
  return std::ranges::count(kFree, key) > 0 || key.ends_with("initializer");
}

/// A string, a flag, a number, null, or lists of the last two. Other lists hold layers or their names, and NaN would
/// not equal itself.
bool is_plain(const Config& value) {
  if (!value.is_list()) return !value.is_dict() && value == Config(value);
  return std::ranges::all_of(value.items(), [](const Config& item) { return !item.is_string() && is_plain(item); });
}

void add_settings(const Config& config, Config& described);

/// A dict among the settings of `owner`: mostly Keras's `{module, class_name, config}`. Nothing if it is free.
std::optional<Config> nested_setting(const Config& value, const Config& owner) {
  const Config* class_name = value.find("class_name");
  const Config* config = value.find("config");
  Config described = Config::dict();
  if (class_name == nullptr || config == nullptr) {
    add_settings(value, described);
    return described;
  }
  const Config* module = value.find("module");
  if (module != nullptr && *module == "keras.initializers") return std::nullopt;
  if (*class_name == "DTypePolicy") return read_config<DTypePolicy>(value).name();
  if (config->is_string()) {
    // A function. Those of a Lambda are called after their layer.
    const Config* name = owner.find("name");
    if (name != nullptr && name->is_string() && config->as_string().starts_with(name->as_string())) return std::nullopt;
    return *config;
  }
  described.set("class", *class_name);
  if (config->is_dict()) add_settings(*config, described);
  return described;
}

void add_settings(const Config& config, Config& described) {
  for (size_t i = 0; i < config.keys().size(); ++i) {
    const std::string& key = config.keys()[i];
    const Config& value = config.items()[i];
    if (is_free(key)) continue;
    if (is_plain(value)) {
      described.set(key, value);
    } else if (value.is_dict()) {
      if (std::optional<Config> nested = nested_setting(value, config)) described.set(key, std::move(*nested));
    }
  }
}

template <class T>
Config class_and_settings(const T& object) {
  Config described = Config::dict({{"class", class_name_of(typeid(object))}});
  try {
    add_settings(object.get_config(), described);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): what can't be saved is known by its class alone
  }
  return described;
}

/// A config may lack these two, and a key that is missing would match any value.
Config layer_identity(const Layer& layer) {
  Config described = class_and_settings(layer);
  if (described.find("dtype") == nullptr) described.set("dtype", layer.dtype_policy().name());
  if (!layer.activity_regularizer()) described.set("activity_regularizer", {});
  return described;
}

void list_optimizers(const Optimizer& optimizer, Config& list) {
  list.push_back(class_and_settings(optimizer));
  for (const Optimizer::Inner& inner : optimizer.inner_optimizers()) list_optimizers(*inner.optimizer, list);
}

void list_metrics(const std::vector<Ref<Metric>>& metrics, Config& list) {
  for (const Ref<Metric>& metric : metrics) {
    list.push_back(class_and_settings(*metric));
    list_metrics(metric->metrics(), list);
  }
}

/// Without the outputs' names, which may be automatic. Weights that are all 1 are the same as none.
Config loss_weights_of(const Trainer& model) {
  const std::vector<double> weights = model.compile_options().loss_weights.flatten();
  return std::ranges::all_of(weights, [](double weight) { return weight == 1; }) ? Config() : write_config(weights);
}

/// A key that only one of them has is passed over, at any depth, so that a later Cornu may add settings.
std::optional<std::string> settings_difference(const Config& saved, const Config& present) {
  for (size_t i = 0; i < present.keys().size(); ++i) {
    const std::string& key = present.keys()[i];
    const Config* former = saved.find(key);
    const Config& now = present.items()[i];
    if (former == nullptr) continue;
    if (former->is_dict() && now.is_dict()) {
      if (const auto inner = settings_difference(*former, now)) return strformat("{}.{}", key, *inner);
    } else if (*former != now) {
      return strformat("{} was {}, but is now {}", key, *former, now);
    }
  }
  return std::nullopt;
}

std::optional<std::string> objects_difference(std::string_view kind, const std::vector<Config>& former,
                                              const std::vector<Config>& now) {
  if (former.size() != now.size()) {
    return strformat("the {} count was {}, but is now {}", kind, former.size(), now.size());
  }
  for (size_t i = 0; i < now.size(); ++i) {
    if (const auto difference = settings_difference(former[i], now[i])) {
      return strformat("in {} {} of {} ({}), {}", kind, i + 1, now.size(), now[i]["class"].as_string(), *difference);
    }
  }
  return std::nullopt;
}

std::optional<std::string> model_difference(const Config& saved, const Config& present) {
  Config others = present;
  for (const char* kind : {"layer", "optimizer", "loss", "metric"}) {
    if (auto difference = objects_difference(kind, saved[kind].items(), present[kind].items())) return difference;
    others.take(kind);
  }
  return settings_difference(saved, others);
}

}  // namespace

Config data_identity(const Feed& feed, const FitOptions& options) {
  // The batch size comes before the number of batches, which follows from it.
  return Config::dict({{"number of rows", write_config(feed.rows())},
                       {"batch size", feed.batch_size()},
                       {"number of batches", write_config(feed.size())},
                       {"steps_per_epoch", write_config(options.steps_per_epoch)},
                       {"initial_epoch", options.initial_epoch},
                       {"shuffle", feed.rows() && options.shuffle}});
}

Config model_identity(const Trainer& model) {
  Config layers = Config::list();
  for (const Layer* layer : model.as_layer().flatten_layers()) layers.push_back(layer_identity(*layer));
  Config optimizers = Config::list();
  if (model.optimizer()) list_optimizers(*model.optimizer(), optimizers);
  Config losses = Config::list();
  model.compile_options().loss.tree().for_each([&](const Choice<Loss>& choice) {
    losses.push_back(class_and_settings(*(choice.object ? choice.object : loss_named(choice.name))));
  });
  Config metrics = Config::list();
  list_metrics(model.metrics(), metrics);
  return Config::dict({{"layer", layers},
                       {"optimizer", optimizers},
                       {"loss", losses},
                       {"metric", metrics},
                       {"loss_weights", loss_weights_of(model)}});
}

bool is_same_model(const Config& saved, const Config& present) { return !model_difference(saved, present); }

void require_same_data(const Config& saved, const Config& present) {
  if (const auto difference = settings_difference(saved, present))
    fail("it is from a run on other data: the {}", *difference);
}

void require_same_model(const Config& saved, const Config& present) {
  if (const auto difference = model_difference(saved, present)) fail("it is from another model: {}", *difference);
}

}  // namespace cornu::checkpoint
