#include <cornu/core/format.h>
#include <cornu/trainer/saving/tf_keras_config.h>
#include <cornu/trainer/saving/tf_keras_graph.h>
#include <cornu/trainer/tree_config.h>

#include <array>

namespace cornu::saving {
namespace {

void drop_keys(Config& config, std::initializer_list<std::string_view> keys) {
  for (const std::string_view key : keys) config.take(key);
}

/// Any other value stays, and is then refused by name.
void drop_if_equal(Config& config, std::string_view key, const Config& inert) {
  if (const Config* value = config.find(key); value != nullptr && *value == inert) config.take(key);
}

void rename_key(Config& config, std::string_view from, std::string_view to) {
  if (std::optional<Config> value = config.take(from)) config.set(to, *std::move(value));
}

void upgrade_layer(std::string& kind, Config& config) {
  if (kind != "InputLayer") config.take("batch_input_shape");
  drop_keys(config, {"input_length", "implementation"});
  drop_if_equal(config, "time_major", false);
  for (const char* key : {"activation", "recurrent_activation"}) {
    const Config* name = config.find(key);
    if (name != nullptr && *name == "hard_sigmoid") {
      fail("{} {}: the hard_sigmoid of tf.keras has a slope of 1/5, and is not supported; that of Keras 3 has 1/6",
           kind, config["name"]);
    }
  }
  if (kind == "MultiHeadAttention") drop_keys(config, {"query_shape", "key_shape", "value_shape"});
  if (kind == "LeakyReLU") rename_key(config, "alpha", "negative_slope");
  if (kind == "ThresholdedReLU") {
    kind = "ReLU";
    rename_key(config, "theta", "threshold");
  }
  if (kind == "BatchNormalization" && config["axis"].is_list() && config["axis"].items().size() == 1) {
    config.set("axis", config["axis"].items()[0]);
  }
  if (kind.starts_with("SeparableConv"))
    drop_keys(config, {"kernel_initializer", "kernel_regularizer", "kernel_constraint"});
  if (kind.starts_with("SeparableConv") || kind.starts_with("DepthwiseConv") || kind.ends_with("Transpose")) {
    drop_if_equal(config, "groups", 1);
  }
}

void upgrade_object(Config& object) {
  const Config* saved_module = object.find("module");
  const std::string module = saved_module != nullptr && saved_module->is_string() ? saved_module->as_string() : "";
  std::string kind = object["class_name"].as_string();
  Config config = *object.take("config");
  const bool of_keras = module == "keras" || module.starts_with("keras.");
  if (of_keras) drop_if_equal(config, "name", {});
  if (!of_keras) {
    config.take("batch_input_shape");
  } else if (kind == "Functional") {
    config = with_upgraded_graph(std::move(config));
  } else if (module.find("optimizers") != std::string::npos) {
    drop_keys(config, {"jit_compile", "is_legacy_optimizer"});
    drop_if_equal(config, "decay", 0.0);
  } else if (module.find("losses") != std::string::npos) {
    config.take("fn");
    drop_if_equal(config, "reduction", "auto");
  } else if (module.find("layers") != std::string::npos && !kind.ends_with("OpLambda")) {
    const std::string former = kind;
    upgrade_layer(kind, config);
    if (kind != former) object.set("registered_name", {});
  }
  object.set("class_name", kind);
  object.set("config", std::move(config));
}

/// With the names that Keras 3 has dropped replaced.
Config with_present_names(const Config& value) {
  static constexpr std::array<std::pair<std::string_view, std::string_view>, 3> kRenamed{
      {{"kullback_leibler_divergence", "kl_divergence"}, {"logcosh", "log_cosh"}, {"huber_loss", "huber"}}};
  const auto is_object = [](const Config& item) { return item.is_dict() && item.find("class_name") != nullptr; };
  return write_tree(read_tree<Config>(value, is_object, std::identity()), [](const Config& leaf) {
    for (const auto& [former, present] : kRenamed) {
      if (leaf == former) return Config(present);
    }
    return leaf;
  });
}

}  // namespace

Config upgraded_from_tf_keras(const Config& object) {
  if (is_tagged(object, "__tuple__")) {
    const Config* items = object.find("items");
    const Config& saved = items != nullptr ? *items : object["config"];
    return upgraded_from_tf_keras(saved.is_dict() ? saved["value"] : saved);
  }
  if (is_tagged(object, "__numpy__") && object["config"]["value"].is_number()) return object["config"]["value"];
  if (!object.is_list() && !object.is_dict()) return object;
  if (object.is_list()) {
    Config list = Config::list();
    for (const Config& item : object.items()) list.push_back(upgraded_from_tf_keras(item));
    return list;
  }
  std::vector<Config::Entry> entries;
  for (size_t i = 0; i < object.keys().size(); ++i) {
    entries.emplace_back(object.keys()[i], upgraded_from_tf_keras(object.items()[i]));
  }
  Config dict = Config::dict(std::move(entries));
  const Config* config = dict.find("config");
  if (dict.find("class_name") != nullptr && config != nullptr && config->is_dict()) upgrade_object(dict);
  if (const Config* saved = dict.find("compile_config"); saved != nullptr && saved->is_dict()) {
    Config settings = *saved;
    if (const Config* loss = saved->find("loss")) settings.set("loss", with_present_names(*loss));
    dict.set("compile_config", std::move(settings));
  }
  return dict;
}

}  // namespace cornu::saving
