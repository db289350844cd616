#include <cornu/core/format.h>
#include <cornu/trainer/checkpoint/identity.h>
#include <cornu/trainer/compile/by_name.h>
#include <cornu/trainer/trainer.h>

#include <algorithm>
#include <array>

namespace cornu::checkpoint {
namespace {

constexpr std::array<std::string_view, 4> kFreeSettings = {"name", "seed", "trainable", "learning_rate"};

/// A number, a string, a flag, or a list of numbers. NaN would not equal itself.
bool is_plain(const Config& value) {
  if (value.is_list()) return std::ranges::all_of(value.items(), &Config::is_number);
  return !value.is_dict() && value == Config(value);
}

template <class T>
Config class_and_settings(const T& object) {
  Config described = Config::dict({{"class", class_name_of(typeid(object))}});
  try {
    const Config config = object.get_config();
    for (size_t i = 0; i < config.keys().size(); ++i) {
      const std::string& key = config.keys()[i];
      if (is_plain(config.items()[i]) && std::ranges::count(kFreeSettings, key) == 0)
        described.set(key, config.items()[i]);
    }
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): what can't be saved is known by its class alone
  }
  return described;
}

void list_metrics(const std::vector<Ref<Metric>>& metrics, Config& list) {
  for (const Ref<Metric>& metric : metrics) {
    list.push_back(class_and_settings(*metric));
    list_metrics(metric->metrics(), list);
  }
}

/// A key that only one of them has is passed over, so that a later Cornu may add settings.
void require_same_settings(const Config& saved, const Config& present, std::string_view lead) {
  for (size_t i = 0; i < present.keys().size(); ++i) {
    const std::string& key = present.keys()[i];
    if (const Config* former = saved.find(key); former != nullptr && *former != present.items()[i]) {
      fail("{}{} was {}, but is now {}", lead, key, *former, present.items()[i]);
    }
  }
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
  for (const Layer* layer : model.as_layer().flatten_layers()) layers.push_back(class_and_settings(*layer));
  Config optimizers = Config::list();
  if (model.optimizer()) optimizers.push_back(class_and_settings(*model.optimizer()));
  Config losses = Config::list();
  model.compile_options().loss.tree().for_each([&](const Choice<Loss>& choice) {
    losses.push_back(class_and_settings(*(choice.object ? choice.object : loss_named(choice.name))));
  });
  Config metrics = Config::list();
  list_metrics(model.metrics(), metrics);
  return Config::dict({{"layer", layers}, {"optimizer", optimizers}, {"loss", losses}, {"metric", metrics}});
}

void require_same_data(const Config& saved, const Config& present) {
  require_same_settings(saved, present, "it is from a run on other data: the ");
}

void require_same_model(const Config& saved, const Config& present) {
  for (const std::string& kind : present.keys()) {
    const std::vector<Config>& former = saved[kind].items();
    const std::vector<Config>& now = present[kind].items();
    if (former.size() != now.size()) {
      fail("it is from another model: the {} count was {}, but is now {}", kind, former.size(), now.size());
    }
    for (size_t i = 0; i < now.size(); ++i) {
      require_same_settings(former[i], now[i],
                            strformat("it is from another model: in {} {} of {} ({}), ", kind, i + 1, now.size(),
                                      now[i]["class"].as_string()));
    }
  }
}

}  // namespace cornu::checkpoint
