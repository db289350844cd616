// An optimizer's settings and state. Its step is in optimizer_step.cpp.

#include <cornu/core/format.h>
#include <cornu/core/ops/ops.h>
#include <cornu/core/scope.h>
#include <cornu/trainer/optimizers/optimizer_state.h>
#include <cornu/trainer/saved_options.h>

#include <unordered_set>

namespace cornu {
namespace {

Variable filled_state(std::string name, const TensorSpec& spec, double value) {
  VariableOptions options{.name = std::move(name), .trainable = false};
  if (value == 0) return Variable::zeros(spec, std::move(options));
  const OutsideTrace outside;
  return Variable(ops::full(spec.shape, value, spec.dtype), std::move(options));
}

void append_variables(Variables& all, const Variables& more) { all.insert(all.end(), more.begin(), more.end()); }

}  // namespace

Optimizer::Optimizer(std::string_view owner, Settings&& settings) : state_(std::make_unique<State>()) {
  const OptimizerOptions& base = state_->options =
      restored_options<OptimizerOptions>(settings.options, Config::dict(), {});
  if (std::ranges::count(std::initializer_list<bool>{!base.clipnorm, !base.clipvalue, !base.global_clipnorm}, false) >
      1) {
    fail("{}: only one of clipnorm, clipvalue and global_clipnorm can be set", owner);
  }
  const double rate = checked(owner, "learning_rate", settings.rate.value, rules::kNonNegative);
  Settings taken = std::move(settings);
  state_->saved_options = std::move(taken.options);
  state_->schedule = std::move(taken.rate.schedule);
  state_->iteration = filled_state("iteration", {{}, DType::Int64}, 0);
  if (!state_->schedule) state_->learning_rate = filled_state("learning_rate", {{}, DType::Float32}, rate);
}

Optimizer::Optimizer(Optimizer&&) noexcept = default;
Optimizer& Optimizer::operator=(Optimizer&&) noexcept = default;
Optimizer::~Optimizer() = default;

bool Optimizer::built() const { return state_->built; }
const Variables& Optimizer::known_variables() const { return state_->known; }
const std::vector<Optimizer::Inner>& Optimizer::inner_optimizers() const { return state_->inner; }
const Variable& Optimizer::step_counter() const { return state_->iteration; }

Variables Optimizer::variables() const {
  Variables all = state_->counters();
  if (built()) append_variables(all, state_->layout);
  for (const Inner& inner : state_->inner) append_variables(all, inner.optimizer->variables());
  return all;
}

Variables Optimizer::first_variables() const {
  Variables all = state_->counters();
  for (const Inner& inner : state_->inner) append_variables(all, inner.optimizer->first_variables());
  return all;
}

Tensor Optimizer::iterations() const {
  const std::optional<int64_t> period = state_->options.gradient_accumulation_steps;
  return period ? ops::floor_divide(step_counter(), *period) : step_counter().value();
}

Tensor Optimizer::learning_rate() const {
  return state_->schedule ? (*state_->schedule)(state_->iteration) : state_->learning_rate.value();
}

void Optimizer::set_learning_rate(double rate) {
  if (state_->schedule) {
    fail<StateError>(R"(optimizer "{}" takes its learning rate from a schedule, so that can't be set)", name());
  }
  state_->learning_rate.assign(
      Tensor::scalar(checked(name(), "learning_rate", rate, rules::kNonNegative), DType::Float32));
}

void Optimizer::refuse_to_train(std::string message) { state_->refusal = std::move(message); }

void Optimizer::check_usable() const {
  if (!state_->refusal.empty()) throw StateError(state_->refusal);
}

const std::string& Optimizer::name() const {
  std::string& name = state_->options.name;
  if (name.empty()) name = unique_name(snake_case(class_name_of(typeid(*this))));
  return name;
}

Config Optimizer::get_config() const {
  Config config = state_->saved_options;
  config.set("name", name());
  config.set("learning_rate",
             state_->schedule ? write_config(state_->schedule) : Config(state_->learning_rate.value().item()));
  return config;
}

void Optimizer::restore_base_config(const Config& config) {
  if (state_->schedule) {
    state_->options.name = restored_options<OptimizerOptions>(get_config(), config, {"name"}).name;
    return;
  }
  const auto options = restored_options<OptimizerOptions>(get_config(), config, {"name", "learning_rate"});
  if (options.learning_rate.schedule) fail("it was saved with a schedule, but its constructor gives it none");
  set_learning_rate(options.learning_rate.value);
  state_->options.name = options.name;
}

void Optimizer::exclude_from_weight_decay(const Variables& variables, const std::vector<std::string>& names) {
  if (built()) fail<StateError>("exclude_from_weight_decay must come before the optimizer is built");
  for (const Inner& inner : state_->inner) inner.optimizer->exclude_from_weight_decay(variables, names);
  state_->spared = variables;
  state_->spared_names = names;
}

bool Optimizer::keeps_averages() const {
  return state_->options.use_ema ||
         std::ranges::any_of(state_->inner, [](const Inner& inner) { return inner.optimizer->keeps_averages(); });
}

void Optimizer::add_inner(std::string path, const Ref<Optimizer>& optimizer) {
  optimizer->set_loss_scale_factor(state_->options.loss_scale_factor);
  state_->inner.push_back({std::move(path), optimizer});
}

void Optimizer::set_loss_scale_factor(std::optional<double> factor) {
  state_->options.loss_scale_factor = factor;
  state_->saved_options.set("loss_scale_factor", write_config(factor));
  for (const Inner& inner : state_->inner) inner.optimizer->set_loss_scale_factor(factor);
}

void Optimizer::build_inner(Optimizer& optimizer, const Variables& variables) {
  optimizer.build(variables);
  optimizer.state_->built = !variables.empty();
}

void Optimizer::build_slots(const Variables& /*variables*/) {}

void Optimizer::add_slots(const Variables& variables, std::initializer_list<std::string_view> names) {
  for (const Variable& variable : variables) {
    for (const std::string_view name : names) add_slot(variable, {name});
  }
}

void Optimizer::add_slot(const Variable& variable, const Slot& wanted) {
  if (state_->find_slot(variable, wanted.name) == nullptr) {
    const std::string path = strformat("{}/{}", variable.name(), wanted.name);
    const OutsideTrace outside;
    const Variable made = wanted.first ? filled_state(path, wanted.spec.value_or(variable.spec()), *wanted.first)
                                       : Variable(variable.value(), {.name = path, .trainable = false});
    state_->slots[variable.id()].push_back({std::string(wanted.name), made, wanted.first});
  }
  state_->layout.push_back(slot(variable, wanted.name));
}

Variable Optimizer::slot(const Variable& variable, std::string_view name) const {
  const Variable* found = state_->find_slot(variable, name);
  if (found == nullptr) fail<StateError>(R"(the optimizer has no slot "{}" for "{}")", name, variable.name());
  return *found;
}

Variable Optimizer::add_state(std::string_view name, double first, DType dtype) {
  if (State::find(state_->shared, name) == nullptr) {
    state_->shared.push_back({std::string(name), filled_state(std::string(name), {{}, dtype}, first), first});
  }
  return state_->layout.emplace_back(*State::find(state_->shared, name));
}

void Optimizer::build(const Variables& variables) {
  State& state = *state_;
  if (state.built && variables == state.built_for) return;
  state.built = false;
  for (const Variable& variable : variables) {
    if (!is_floating(variable.dtype())) fail("\"{}\" is {}, and can't be optimized", variable.name(), variable.dtype());
    if (state.slots.try_emplace(variable.id()).second) state.known.push_back(variable);
  }
  state.layout.clear();
  if (state.options.use_ema) {
    // An average starts from its variable, in case that joins when training is under way.
    for (const Variable& variable : variables) add_slot(variable, {State::kAverage, std::nullopt});
  }
  if (state.options.gradient_accumulation_steps) add_slots(variables, {State::kAccumulator});
  build_slots(variables);
  state.built_for = variables;
  state.built = true;
}

void Optimizer::restart(const Variables& variables) {
  const auto refill = [](const std::vector<State::Kept>& list, const Variable& source) {
    for (const auto& [name, state, first] : list) {
      state.assign(first ? ops::full(state.shape(), *first, state.dtype()) : source.value());
    }
  };
  std::unordered_set<const void*> restarted;
  for (const Variable& variable : variables) {
    const auto found = state_->slots.find(variable.id());
    if (found != state_->slots.end() && restarted.insert(variable.id()).second) refill(found->second, variable);
  }
  if (restarted.size() == state_->known.size()) refill(state_->shared, {});
  for (const Inner& inner : state_->inner) inner.optimizer->restart(variables);
}

}  // namespace cornu
