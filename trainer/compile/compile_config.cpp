// The arguments of `compile` in the form that Keras saves them in.

#include <cornu/core/format.h>
#include <cornu/trainer/trainer.h>
#include <cornu/trainer/tree_config.h>

namespace cornu {
namespace {

bool is_saved_object(const Config& config) {
  return config.is_dict() && config.find("class_name") != nullptr && config.find("config") != nullptr;
}

/// Whether a saved metric is a function or a loss, whose mean Keras takes.
bool is_formula(const Config& config) {
  if (!is_saved_object(config)) return false;
  const Config* module = config.find("module");
  return config["class_name"] == "function" || (module != nullptr && *module == "keras.losses");
}

Config as_metric(const Config& formula) {
  const Config& config = formula["config"];
  return Config::dict(
      {{"module", "keras.metrics"},
       {"class_name", "MeanMetricWrapper"},
       {"config", Config::dict({{"name", config.is_dict() ? config["name"] : config}, {"fn", formula}})}});
}

}  // namespace

template <class T>
struct ConfigTraits<Choice<T>> {
  static Config write(const Choice<T>& choice) { return choice.object ? write_config(choice.object) : choice.name; }
  static Choice<T> read(const Config& config) {
    if (config.is_string()) return {.name = config.as_string()};
    if (std::is_same_v<T, Metric> && is_formula(config)) return {.object = read_config<Ref<T>>(as_metric(config))};
    if (is_saved_object(config) && config["class_name"] == "function") return {.name = config["config"].as_string()};
    return {.object = read_config<Ref<T>>(config)};
  }
};

namespace {

template <class T>
Config tree_to_config(const Tree<T>& tree) {
  return write_tree(tree, write_config<T>);
}

template <class T>
Tree<T> take_tree(ConfigReader& reader, std::string_view key) {
  Config config;
  reader.take_into(key, config);
  try {
    return read_tree<T>(config, is_saved_object, read_config<T>);
  } catch (Error& error) {
    error.add_subject(key);
    throw;
  }
}

/// Keras takes metrics only in a list or a dict.
Config metrics_to_config(const PerOutput<Metric>& given) {
  const Config config = tree_to_config(given.tree());
  return given.tree().is_leaf() ? Config::list({config}) : config;
}

}  // namespace

Config Trainer::get_compile_config() const {
  if (!compiled()) return Config::dict();
  const CompileOptions options = compile_options();
  const bool eager = run_eagerly.value_or(false);
  return Config::dict({{"optimizer", write_config(options.optimizer)},
                       {"loss", tree_to_config(options.loss.tree())},
                       {"loss_weights", tree_to_config(options.loss_weights)},
                       {"metrics", metrics_to_config(options.metrics)},
                       {"weighted_metrics", metrics_to_config(options.weighted_metrics)},
                       {"run_eagerly", eager},
                       {"steps_per_execution", options.steps_per_execution},
                       {"jit_compile", !eager && jit_compile.value_or(true)}});
}

void Trainer::compile_from_config(const Config& config) {
  ConfigReader reader(config);
  CompileOptions options{.auto_scale_loss = false};  // The optimizer must be the one whose state was saved.
  reader.take_into("optimizer", options.optimizer);
  options.loss = PerOutput<Loss>(take_tree<Choice<Loss>>(reader, "loss"));
  options.loss_weights = take_tree<double>(reader, "loss_weights");
  options.metrics = PerOutput<Metric>(take_tree<Choice<Metric>>(reader, "metrics"));
  options.weighted_metrics = PerOutput<Metric>(take_tree<Choice<Metric>>(reader, "weighted_metrics"));
  // Older files have null for any of these three.
  std::optional<bool> eager;
  std::optional<int64_t> steps;
  Config jit;
  reader.take_into("run_eagerly", eager);
  reader.take_into("steps_per_execution", steps);
  reader.take_into("jit_compile", jit);
  reader.finish();
  if (eager.value_or(false)) options.run_eagerly = true;
  options.steps_per_execution = steps.value_or(1);
  if (!jit.is_null() && jit != "auto" && !jit.as_bool()) options.jit_compile = false;
  compile(options);
}

}  // namespace cornu
