#include <cornu/core/format.h>
#include <cornu/trainer/checkpoint/model_state.h>
#include <cornu/trainer/state.h>

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

namespace cornu::checkpoint {
namespace {

/// The items of `variables` that are in `others`, or those that are not.
Variables filtered(Variables variables, const Variables& others, bool inside) {
  std::unordered_set<const void*> ids;
  for (const Variable& other : others) ids.insert(other.id());
  std::erase_if(variables, [&](const Variable& variable) { return ids.contains(variable.id()) != inside; });
  return variables;
}

/// Undoes a `build` that only served to reach some slots.
void lay_out_for_training(Optimizer& optimizer, const Layer& layer) {
  if (optimizer.built()) optimizer.build(filtered(layer.trainable_variables(), optimizer.known_variables(), true));
}

/// The step count, the learning rate and the slots of these variables, even of those that are frozen for now.
Variables optimizer_state(Optimizer& optimizer, const Layer& layer, const Variables& optimized) {
  if (optimized.empty()) return optimizer.first_variables();
  optimizer.build(optimized);
  Variables state = optimizer.variables();
  lay_out_for_training(optimizer, layer);
  return state;
}

/// Such as "Adam" or "LossScaleOptimizer(Adam)".
std::string classes_of(const Optimizer& optimizer) {
  std::string held;
  for (const Optimizer::Inner& inner : optimizer.inner_optimizers()) {
    held += (held.empty() ? "" : ", ") + classes_of(*inner.optimizer);
  }
  const std::string own = class_name_of(typeid(optimizer));
  return held.empty() ? own : strformat("{}({})", own, held);
}

Config optimizer_section(Optimizer& optimizer, const Layer& layer, Record& record) {
  optimizer.check_usable();
  std::unordered_map<const void*, size_t> positions;
  for (const Variable& variable : layer.variables()) positions.emplace(variable.id(), positions.size());
  const Variables optimized = optimizer.known_variables();
  Config listed = Config::list();
  for (const Variable& variable : optimized) {
    const auto found = positions.find(variable.id());
    if (found == positions.end()) {
      fail(R"(a checkpoint can't hold the optimizer's state for "{}", which is no weight of {})", variable.name(),
           layer.describe());
    }
    listed.push_back(found->second);
  }
  return Config::dict({{"class", classes_of(optimizer)},
                       {"optimized", std::move(listed)},
                       {"state", record.borrow(optimizer_state(optimizer, layer, optimized))}});
}

random::GlobalState read_global_state(const Config& saved) {
  return {saved["root"].as_int(), read_count(saved["seeds_given"]), saved["key"].as_int(), saved["draws"].as_int()};
}

}  // namespace

Record record_of(const Trainer& model) {
  const Layer& layer = model.as_layer();
  Record record;
  Config section = Config::dict({{"variables", record.borrow(layer.variables())}});
  section.set("optimizer", model.optimizer() ? optimizer_section(*model.optimizer(), layer, record) : Config());
  const ShuffleState& shuffle = model.shuffle_state();
  section.set("shuffle", Config::dict({{"seed", write_config(shuffle.seed)},
                                       {"first_pass", shuffle.first_pass},
                                       {"next_pass", shuffle.next_pass}}));
  const random::GlobalState global = random::global_state();
  section.set(
      "global_generator",
      Config::dict(
          {{"root", global.root}, {"seeds_given", global.seeds_given}, {"key", global.key}, {"draws", global.draws}}));
  record.sections.set("model", std::move(section));
  return record;
}

void Assignments::add(const Variables& variables, const Tensors& values, std::string_view owner) {
  for (size_t i = 0; i < std::min(variables.size(), values.size()); ++i) {
    if (values[i].spec() != variables[i].spec()) {
      fail(R"(it is from another {}: it has {} for "{}", which is {})", owner, values[i].spec(), variables[i].name(),
           variables[i].spec());
    }
    pairs_.emplace_back(variables[i], values[i]);
  }
  if (variables.size() != values.size()) {
    fail("it is from another {}: it has {} variables, but this one has {}", owner, values.size(), variables.size());
  }
}

void Assignments::apply() const {
  for (const auto& [variable, value] : pairs_) variable.assign(value);
}

ShuffleState shuffle_state_in(const Record& record) {
  const Config& saved = record.sections["model"]["shuffle"];
  return {read_config<std::optional<int64_t>>(saved["seed"]), read_count(saved["first_pass"]),
          read_count(saved["next_pass"])};
}

ModelRestore::ModelRestore(Trainer& model, const Record& record)
    : model_(&model),
      shuffle_(shuffle_state_in(record)),
      global_(read_global_state(record.sections["model"]["global_generator"])) {
  const Config& section = record.sections["model"];
  const Variables variables = model.as_layer().variables();
  assignments_.add(variables, record.get(section["variables"]), "model");
  if (model.optimizer()) prepare_optimizer(record, section["optimizer"], variables);
}

void ModelRestore::prepare_optimizer(const Record& record, const Config& saved, const Variables& variables) {
  Optimizer& optimizer = *model_->optimizer();
  const std::string present = classes_of(optimizer);
  const std::string former = saved.is_null() ? "none" : saved["class"].as_string();
  if (former != present) fail("it is from another optimizer: it has {}, but the model has {}", former, present);
  for (const size_t position : read_config<std::vector<size_t>>(saved["optimized"])) {
    if (position >= variables.size()) fail("it has no variable {} to optimize", position);
    optimized_.push_back(variables[position]);
  }
  assignments_.add(optimizer_state(optimizer, model_->as_layer(), optimized_), record.get(saved["state"]), "optimizer");
}

// Slots that the saved optimizer had yet to make become what it would have made.
void ModelRestore::reset_unsaved_slots() const {
  Optimizer& optimizer = *model_->optimizer();
  optimizer.restart(filtered(optimizer.known_variables(), optimized_, false));
  lay_out_for_training(optimizer, model_->as_layer());
}

void ModelRestore::apply() const {
  assignments_.apply();
  if (const Ref<Optimizer>& optimizer = model_->optimizer()) {
    reset_unsaved_slots();
    // What a model's file had for the optimizer no longer matters.
    optimizer->refuse_to_train("");
    TrainerState::of(*model_).unrestored.reset();
  }
  model_->set_shuffle_state(shuffle_);
  random::set_global_state(global_);
}

}  // namespace cornu::checkpoint
