#include <cornu/trainer/saving/errors.h>
#include <cornu/trainer/saving/saving.h>
#include <cornu/trainer/saving/training_state.h>
#include <cornu/trainer/saving/weight_paths.h>
#include <cornu/trainer/state.h>

namespace cornu::saving {
namespace {

using Unrestored = TrainerState::Unrestored;

/// Why the config does not compile, if it doesn't.
std::optional<std::string> try_compile(Trainer& model, const Config& config) {
  try {
    model.compile_from_config(config);
    return std::nullopt;
  } catch (const Error& error) {
    return error.what();
  }
}

/// An optimizer like this one that is built for `weights`.
Ref<Optimizer> with_fresh_slots(const Ref<Optimizer>& optimizer, const Variables& weights) {
  const auto twin = read_config<Ref<Optimizer>>(write_config(optimizer));
  twin->build(weights);
  const Variables from = optimizer->first_variables();
  const Variables to = twin->first_variables();
  for (size_t i = 0; i < from.size(); ++i) to.at(i).assign(from[i]);
  return twin;
}

/// Keras stores an inner optimizer's variables twice: after those of the outer one, and in a group of their own.
std::vector<PlacedVariable> place_optimizer(const std::string& group, const Optimizer& optimizer) {
  std::vector<PlacedVariable> placed = place_variables(group, optimizer.variables());
  for (const auto& [path, inner] : optimizer.inner_optimizers()) {
    const std::vector<PlacedVariable> more = place_optimizer(group + path + '/', *inner);
    placed.insert(placed.end(), more.begin(), more.end());
  }
  return placed;
}

/// Adafactor's placeholders are integers or floats, depending on the version of Keras. Neither needs reading.
void adapt_placeholders(Variables& state, const hdf5::Reader& file, const std::string& group) {
  for (size_t i = 0; i < state.size(); ++i) {
    const auto found = file.arrays().find(variable_path(group, i));
    if (state[i].dtype() == DType::Int32 && found != file.arrays().end() && found->second.spec == TensorSpec{} &&
        (state[i].name().ends_with("/no_rows") || state[i].name().ends_with("/no_columns"))) {
      state[i] = Variable::zeros({});
    }
  }
}

bool counts_no_steps(const hdf5::Reader& file, const std::string& group) {
  const auto found = file.arrays().find(variable_path(group, 0));
  if (found == file.arrays().end() || found->second.spec.shape.rank() != 0) return false;
  const Variable count = Variable::zeros(found->second.spec);
  file.read(found->first, count);
  return count.value().item() == 0;
}

void hold_optimizer_state(Unrestored& unrestored, const hdf5::Reader& file, const std::string& group) {
  unrestored.optimizer_state.clear();
  for (const std::string& path : paths_below(file, group)) {
    const Variable copy = Variable::zeros(file.arrays().at(path).spec);
    file.read(path, copy);
    unrestored.optimizer_state.emplace_back(path.substr(group.size()), copy);
  }
}

}  // namespace

Config compile_config_to_save(const Trainer& model) {
  const std::optional<Unrestored>& unrestored = TrainerState::of(model).unrestored;
  if (unrestored && !model.compiled()) return unrestored->config;
  Config config = about("its compile settings", [&] { return model.get_compile_config(); });
  if (unrestored && !model.optimizer()) config.set("optimizer", unrestored->config["optimizer"]);
  return config;
}

std::vector<PlacedVariable> optimizer_state_to_save(const Trainer& model, const std::string& prefix, bool with_slots) {
  const std::string group = prefix + std::string(kOptimizerPrefix);
  if (const std::optional<Unrestored>& unrestored = TrainerState::of(model).unrestored) {
    std::vector<PlacedVariable> placed;
    for (const auto& [path, variable] : unrestored->optimizer_state) placed.push_back({group + path, variable});
    return placed;
  }
  const Ref<Optimizer>& optimizer = model.optimizer();
  if (!optimizer) return {};
  optimizer->check_usable();
  const Variables weights = model.as_layer().trainable_variables();
  if (!optimizer->built() && with_slots) return place_optimizer(group, *with_fresh_slots(optimizer, weights));
  // Layers may have been frozen or thawed since the last step.
  if (optimizer->built()) optimizer->build(weights);
  return place_optimizer(group, *optimizer);
}

void restore_compile_config(Trainer& model, const Config& config, std::string_view file_name) {
  if (!config.is_dict()) fail("expected a dict as compile_config");
  const std::optional<std::string> failure = try_compile(model, config);
  if (!failure) return;
  // If only the optimizer is at fault, the model can still be evaluated.
  Config without_optimizer = config;
  without_optimizer.set("optimizer", Config());
  const std::optional<std::string> further = try_compile(model, without_optimizer);
  TrainerState::of(model).unrestored = Unrestored{
      .reason = strformat("{}: its compile settings could not be restored: {}\n  A program can compile the model anew",
                          file_name, further.value_or(*failure)),
      .config = config};
}

void restore_optimizer_state(Trainer& model, const hdf5::Reader& file, const std::string& prefix,
                             std::string_view file_name, const TfKerasLayout* layout) {
  const std::string group = prefix + std::string(kOptimizerPrefix);
  if (paths_below(file, group).empty()) return;
  std::optional<Unrestored>& unrestored = TrainerState::of(model).unrestored;
  const Ref<Optimizer>& optimizer = model.optimizer();
  if (!optimizer) {
    if (unrestored) hold_optimizer_state(*unrestored, file, group);
    return;
  }

  // An optimizer that was saved before its first step has only its step count and its learning rate.
  Variables state = layout != nullptr ? as_tf_keras_saves(*optimizer, {}) : optimizer->first_variables();
  const bool unused = paths_below(file, group + "vars/").size() == state.size() && counts_no_steps(file, group);
  const Variables weights =
      layout != nullptr ? layout->trainable_variables(model.as_layer()) : model.as_layer().trainable_variables();
  std::vector<PlacedVariable> placed;
  try {
    if (!unused) {
      optimizer->build(weights);
      state = layout != nullptr ? as_tf_keras_saves(*optimizer, weights) : optimizer->variables();
      adapt_placeholders(state, file, group);
    }
    placed = match_variables(file, group, state);
  } catch (const ArgumentError& error) {
    unrestored = Unrestored{.reason = strformat("{}: the state of its optimizer doesn't fit the model, so training "
                                                "needs a new optimizer: {}",
                                                file_name, error.what())};
    optimizer->refuse_to_train(unrestored->reason);
    hold_optimizer_state(*unrestored, file, group);
    return;
  }
  if (unused) optimizer->restart(optimizer->known_variables());
  for (const auto& [path, variable] : placed) file.read(path, variable);
  unrestored.reset();
  optimizer->refuse_to_train("");
}

}  // namespace cornu::saving

std::string cornu::restore_failure(const Trainer& model) {
  const std::optional<TrainerState::Unrestored>& unrestored = TrainerState::of(model).unrestored;
  return unrestored ? unrestored->reason : std::string();
}
