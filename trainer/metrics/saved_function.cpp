// A MeanMetricWrapper around a loss or one of Keras's functions, which a file names.

#include <cornu/core/format.h>
#include <cornu/trainer/metrics/reduction.h>
#include <cornu/trainer/tree_config.h>

namespace cornu::metrics {
namespace {

const Registration kWrapper([] { register_builtin<MeanMetricWrapper>("keras.metrics", "MeanMetricWrapper"); });

/// The class of that family which computes the function, made with the function's arguments.
template <class Family>
Ref<Family> made_with(const std::string& function, const Config& arguments) {
  Ref<Family> plain(function);
  if (arguments.keys().empty()) return plain;
  Config object = write_config(plain);
  object.set("config", arguments);
  return read_config<Ref<Family>>(object);
}

bool names_a_loss(const std::string& function) {
  try {
    return static_cast<bool>(Ref<Loss>(function));
  } catch (const ArgumentError&) {
    return false;
  }
}

}  // namespace

MeanMetricWrapper MeanMetricWrapper::from_config(const Config& config) {
  Config arguments = config;
  Config own = Config::dict({{"name", ""}});
  for (const char* key : {"name", "dtype"}) {
    if (std::optional<Config> value = arguments.take(key)) own.set(key, *std::move(value));
  }
  const auto fn = ConfigReader(config).take<Config>("fn");
  arguments.take("fn");

  // Keras looks a function's name up among the losses first.
  Ref<Loss> loss;
  Ref<MeanMetricWrapper> formula;
  if (!is_tagged(fn, "function")) {
    ConfigReader(arguments).finish();
    loss = read_config<Ref<Loss>>(fn);
  } else if (const std::string& name = fn["config"].as_string(); names_a_loss(name)) {
    arguments.set("reduction", "none");
    loss = made_with<Loss>(name, arguments);
  } else {
    formula = made_with<Metric>(name, arguments).as<MeanMetricWrapper>();
  }
  if (!loss && !formula) fail("fn must be a loss or a function of targets and predictions, got {}", fn);

  const auto of_loss = [loss](const Tensor& y_true, const Tensor& y_pred) { return (*loss)(y_true, y_pred); };
  MeanMetricWrapper made(loss ? PairFunction(of_loss) : formula->function_, ConfigReader(own).finish<MeanOptions>());
  made.direction_ = loss ? Direction::Down : formula->direction_;
  made.options_ = config;
  return made;
}

}  // namespace cornu::metrics
