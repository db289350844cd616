#include <cornu/core/format.h>
#include <cornu/core/ops/ops.h>
#include <cornu/core/scope.h>
#include <cornu/trainer/optimizers/optimizer.h>
#include <cornu/trainer/saved_options.h>

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

namespace cornu {
namespace {

constexpr std::string_view kAverageSlot = "average";
constexpr std::string_view kAccumulatorSlot = "gradient_accumulator";

Tensor squared_norm(const Tensor& x) { return ops::sum(ops::square(x)); }

void clip(Tensors& gradients, const OptimizerOptions& options) {
  if (const double most = options.clipnorm.value_or(0); most > 0) {
    for (Tensor& gradient : gradients)
      gradient = gradient * (most / ops::maximum(ops::sqrt(squared_norm(gradient)), most));
  }
  if (const double most = options.clipvalue.value_or(0); most > 0) {
    for (Tensor& gradient : gradients) gradient = ops::clip(gradient, -most, most);
  }
  if (const double most = options.global_clipnorm.value_or(0); most > 0) {
    Tensor total = 0.0;
    for (const Tensor& gradient : gradients) total = total + squared_norm(gradient);
    const Tensor scale = most / ops::maximum(ops::sqrt(total), most);
    for (Tensor& gradient : gradients) gradient = gradient * ops::cast(scale, gradient.dtype());
  }
}

/// Whether the step after `count` earlier ones ends a period.
Tensor ends_period(const Tensor& count, int64_t period) { return ops::equal(ops::mod(count + 1, period), 0); }

}  // namespace

LearningRate ConfigTraits<LearningRate>::read(const Config& config) {
  if (const Config* name = config.is_dict() ? config.find("class_name") : nullptr) {
    fail("the schedule {} is not supported; the learning rate must be a number", *name);
  }
  return config.as_real();
}

struct Optimizer::State {
  using Slots = std::vector<std::pair<std::string, Variable>>;

  Config saved_options;
  OptimizerOptions options;
  Variable iteration;
  Variable learning_rate;

  bool built = false;
  Variables built_for;
  /// What `variables()` gives. Slots of variables that are frozen for now are not in it, but are kept.
  Variables layout;
  /// These keep the keys of `slots` alive.
  Variables known;
  std::unordered_map<const void*, Slots> slots;

  Variables spared;
  std::vector<std::string> spared_names;
  std::string refusal;

  const Variable* find_slot(const Variable& variable, std::string_view name) const {
    const auto found = slots.find(variable.id());
    if (found == slots.end()) return nullptr;
    const auto slot = std::ranges::find(found->second, name, &Slots::value_type::first);
    return slot == found->second.end() ? nullptr : &slot->second;
  }

  bool decays(const Variable& variable) const {
    const auto in_name = [&](const std::string& part) { return variable.name().find(part) != std::string::npos; };
    return std::ranges::find(spared, variable) == spared.end() && std::ranges::none_of(spared_names, in_name);
  }
};

Optimizer::Optimizer(Config options, std::string_view owner) : state_(std::make_unique<State>()) {
  const OptimizerOptions& base = state_->options = restored_options<OptimizerOptions>(options, Config::dict(), {});
  if (std::ranges::count(std::initializer_list<bool>{!base.clipnorm, !base.clipvalue, !base.global_clipnorm}, false) >
      1) {
    fail("{}: only one of clipnorm, clipvalue and global_clipnorm can be set", owner);
  }
  state_->saved_options = std::move(options);
  const OutsideTrace outside;
  state_->iteration = Variable::zeros({{}, DType::Int64}, {.name = "iteration", .trainable = false});
  state_->learning_rate =
      Variable(Tensor::scalar(base.learning_rate.value, DType::Float32), {.name = "learning_rate", .trainable = false});
  state_->layout = {state_->iteration, state_->learning_rate};
}

Optimizer::Optimizer(Optimizer&&) noexcept = default;
Optimizer& Optimizer::operator=(Optimizer&&) noexcept = default;
Optimizer::~Optimizer() = default;

bool Optimizer::built() const { return state_->built; }
const Variables& Optimizer::known_variables() const { return state_->known; }
const Variables& Optimizer::variables() const { return state_->layout; }
const Variable& Optimizer::iteration() const { return state_->iteration; }
const Variable& Optimizer::learning_rate() const { return state_->learning_rate; }

Tensor Optimizer::iterations() const {
  const std::optional<int64_t> period = state_->options.gradient_accumulation_steps;
  return period ? ops::floor_divide(iteration(), *period) : iteration().value();
}

void Optimizer::set_learning_rate(double rate) {
  learning_rate().assign(Tensor::scalar(checked(name(), "learning_rate", rate, rules::kNonNegative), DType::Float32));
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
  config.set("learning_rate", learning_rate().value().item());
  return config;
}

void Optimizer::restore_base_config(const Config& config) {
  const auto options = restored_options<OptimizerOptions>(get_config(), config, {"name", "learning_rate"});
  set_learning_rate(options.learning_rate.value);
  state_->options.name = options.name;
}

void Optimizer::exclude_from_weight_decay(const Variables& variables, std::vector<std::string> names) {
  if (built()) fail<StateError>("exclude_from_weight_decay must come before the optimizer is built");
  state_->spared = variables;
  state_->spared_names = std::move(names);
}

void Optimizer::build_slots(const Variables& /*variables*/) {}

void Optimizer::add_slots(const Variables& variables, std::initializer_list<std::string_view> names) {
  for (const Variable& variable : variables) {
    for (const std::string_view name : names) {
      if (state_->find_slot(variable, name) == nullptr) {
        VariableOptions options{.name = strformat("{}/{}", variable.name(), name), .trainable = false};
        // An average starts from its variable, in case that joins when training is under way.
        const OutsideTrace outside;
        state_->slots[variable.id()].emplace_back(name, name == kAverageSlot
                                                            ? Variable(variable.value(), std::move(options))
                                                            : Variable::zeros(variable.spec(), std::move(options)));
      }
      state_->layout.push_back(slot(variable, name));
    }
  }
}

Variable Optimizer::slot(const Variable& variable, std::string_view name) const {
  const Variable* found = state_->find_slot(variable, name);
  if (found == nullptr) fail<StateError>(R"(the optimizer has no slot "{}" for "{}")", name, variable.name());
  return *found;
}

void Optimizer::build(const Variables& variables) {
  State& state = *state_;
  if (state.built && variables == state.built_for) return;
  state.built = false;
  for (const Variable& variable : variables) {
    if (!is_floating(variable.dtype())) fail("\"{}\" is {}, and can't be optimized", variable.name(), variable.dtype());
    if (state.slots.try_emplace(variable.id()).second) state.known.push_back(variable);
  }
  state.layout = {state.iteration, state.learning_rate};
  if (state.options.use_ema) add_slots(variables, {kAverageSlot});
  if (state.options.gradient_accumulation_steps) add_slots(variables, {kAccumulatorSlot});
  build_slots(variables);
  state.built_for = variables;
  state.built = true;
}

void Optimizer::apply(const Tensors& gradients, const Variables& variables) {
  check_usable();
  if (gradients.size() != variables.size()) {
    fail("optimizer \"{}\" got {} gradients for {} variables", name(), gradients.size(), variables.size());
  }
  if (variables.empty()) return;
  const NameScope scope("optimizer");
  Tensors present;
  Variables updated;
  std::unordered_set<const void*> seen;
  for (size_t i = 0; i < variables.size(); ++i) {
    const Variable& variable = variables[i];
    if (built() && !state_->slots.contains(variable.id())) {
      fail(R"(optimizer "{}" was built for other variables than "{}": each model needs an optimizer of its own)",
           name(), variable.name());
    }
    if (!seen.insert(variable.id()).second) fail(R"(optimizer "{}" got "{}" twice)", name(), variable.name());
    if (!gradients[i].defined()) continue;
    if (gradients[i].shape() != variable.shape()) {
      fail("the gradient of \"{}\" must have its shape {}, got {}", variable.name(), variable.shape(),
           gradients[i].shape());
    }
    present.push_back(ops::cast(gradients[i], variable.dtype()));
    updated.push_back(variable);
  }
  if (updated.empty()) fail("optimizer \"{}\" got no gradient for any variable", name());
  if (!built()) build(variables);

  if (const std::optional<int64_t> period = state_->options.gradient_accumulation_steps) {
    accumulate_or_update(std::move(present), updated, *period);
  } else {
    decay_and_update(std::move(present), updated);
  }
  if (state_->options.use_ema) update_averages(variables);
  for (const Variable& variable : updated) {
    if (variable.constraint()) variable.assign(variable.constraint()(variable.value()));
  }
  iteration().assign_add(1);
}

void Optimizer::decay_and_update(Tensors gradients, const Variables& variables) {
  clip(gradients, state_->options);
  DType widest = DType::Float32;
  for (const Variable& variable : variables) widest = promote(widest, variable.dtype());
  const Tensor rate = ops::cast(learning_rate(), widest);
  if (const std::optional<double> decay = state_->options.weight_decay) {
    const Tensor share = rate * *decay;
    for (const Variable& variable : variables) {
      if (state_->decays(variable)) variable.assign_sub(variable * ops::cast(share, variable.dtype()));
    }
  }
  update(gradients, variables, rate);
}

// The update is computed on every step and kept only on the last of each period, so the step has no branch.
void Optimizer::accumulate_or_update(Tensors gradients, const Variables& variables, int64_t period) {
  const Tensor due = ends_period(iteration(), period);
  std::vector<std::pair<Variable, Tensor>> before;
  for (size_t i = 0; i < variables.size(); ++i) {
    const Variable accumulator = slot(variables[i], kAccumulatorSlot);
    const Tensor sum = accumulator + gradients[i];
    accumulator.assign(ops::where(due, 0.0, sum));
    gradients[i] = sum / static_cast<double>(period);
    before.emplace_back(variables[i], variables[i].value());
    for (const auto& [name, state] : state_->slots[variables[i].id()]) {
      if (name != kAccumulatorSlot && name != kAverageSlot) before.emplace_back(state, state.value());
    }
  }
  decay_and_update(std::move(gradients), variables);
  for (const auto& [variable, value] : before) variable.assign(ops::where(due, variable, value));
}

void Optimizer::update_averages(const Variables& variables) {
  const Tensor updates = iterations();
  const Tensor momentum = ops::cast(ops::not_equal(updates, 0), DType::Float64) * state_->options.ema_momentum;
  const Tensor rest = 1.0 - momentum;
  const std::optional<int64_t> frequency = state_->options.ema_overwrite_frequency;
  const Tensor overwrite = frequency ? ends_period(updates, *frequency) : Tensor();
  for (const Variable& variable : variables) {
    const Variable average = slot(variable, kAverageSlot);
    average.assign((ops::cast(momentum, variable.dtype()) * average) + (ops::cast(rest, variable.dtype()) * variable));
    if (overwrite.defined()) variable.assign(ops::where(overwrite, average, variable));
  }
}

void Optimizer::finalize_variable_values(const Variables& variables) {
  if (!state_->options.use_ema) return;
  const Tensor trained = ops::not_equal(iteration(), 0);
  for (const Variable& variable : variables) {
    if (const Variable* average = state_->find_slot(variable, kAverageSlot)) {
      variable.assign(ops::where(trained, *average, variable));
    }
  }
}

}  // namespace cornu
