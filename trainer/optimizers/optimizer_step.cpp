// What every optimizer does around its own update rule.

#include <cornu/core/format.h>
#include <cornu/core/fused.h>
#include <cornu/core/ops/ops.h>
#include <cornu/core/scope.h>
#include <cornu/trainer/optimizers/optimizer_state.h>

#include <unordered_set>

namespace cornu {
namespace {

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

Tensor Optimizer::scale_loss(const Tensor& loss) const {
  const std::optional<double> factor = state_->options.loss_scale_factor;
  return factor ? loss * *factor : loss;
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

  if (state_->inner.empty()) {
    step(std::move(present), updated, variables);
  } else {
    update(present, updated, {});
  }
  // One that reports an inner optimizer's count keeps none of its own.
  if (step_counter() == state_->iteration) step_counter().assign_add(1);
}

void Optimizer::step(Tensors gradients, const Variables& updated, const Variables& all) {
  const OptimizerOptions& options = state_->options;
  if (options.loss_scale_factor) {
    for (Tensor& gradient : gradients) gradient = gradient / *options.loss_scale_factor;
  }
  if (options.gradient_accumulation_steps) {
    accumulate_or_update(std::move(gradients), updated, *options.gradient_accumulation_steps);
  } else {
    decay_and_update(std::move(gradients), updated);
  }
  if (options.use_ema) update_averages(all);
  for (const Variable& variable : updated) {
    if (variable.constraint()) variable.assign(variable.constraint()(variable.value()));
  }
}

std::optional<double> Optimizer::weight_decay_of(const Variable& /*variable*/) const {
  return state_->options.weight_decay;
}

void Optimizer::decay_and_update(Tensors gradients, const Variables& variables) {
  clip(gradients, state_->options);
  DType widest = DType::Float32;
  for (const Variable& variable : variables) widest = promote(widest, variable.dtype());
  gradients.push_back(ops::cast(learning_rate(), widest));
  const auto change = [&](std::span<const Tensor> inputs) {
    const Tensor& rate = inputs.back();
    for (const Variable& variable : variables) {
      const auto in_name = [&](const std::string& part) { return variable.name().find(part) != std::string::npos; };
      const std::optional<double> decay = weight_decay_of(variable);
      if (!decay || std::ranges::count(state_->spared, variable) > 0) continue;
      if (std::ranges::any_of(state_->spared_names, in_name)) continue;
      variable.assign_sub(variable * ops::cast(rate * *decay, variable.dtype()));
    }
    update({inputs.begin(), inputs.end() - 1}, variables, rate);
    return Tensors();
  };
  detail::is_builtin_class(typeid(*this)) ? fused(change, gradients) : change(gradients);
}

void Optimizer::accumulate_or_update(Tensors gradients, const Variables& variables, int64_t period) {
  const Tensor due = ends_period(step_counter(), period);
  Variables written = variables;
  for (const State::Kept& kept : state_->shared) written.push_back(kept.variable);
  for (size_t i = 0; i < variables.size(); ++i) {
    const Variable accumulator = slot(variables[i], State::kAccumulator);
    const Tensor sum = accumulator + gradients[i];
    accumulator.assign(ops::where(due, 0.0, sum));
    gradients[i] = sum / static_cast<double>(period);
    for (const State::Kept& kept : state_->slots[variables[i].id()]) {
      if (kept.name != State::kAccumulator && kept.name != State::kAverage) written.push_back(kept.variable);
    }
  }
  keep_if(due, written, [&] { decay_and_update(gradients, variables); });
}

void Optimizer::update_averages(const Variables& variables) {
  const Tensor updates = iterations();
  const Tensor momentum = ops::cast(ops::not_equal(updates, 0), DType::Float64) * state_->options.ema_momentum;
  const Tensor rest = 1.0 - momentum;
  const std::optional<int64_t> frequency = state_->options.ema_overwrite_frequency;
  const Tensor overwrite = frequency ? ends_period(updates, *frequency) : Tensor();
  for (const Variable& variable : variables) {
    const Variable average = slot(variable, State::kAverage);
    average.assign((ops::cast(momentum, variable.dtype()) * average) + (ops::cast(rest, variable.dtype()) * variable));
    if (overwrite.defined()) variable.assign(ops::where(overwrite, average, variable));
  }
}

void Optimizer::finalize_variable_values(const Variables& variables) {
  for (const Inner& inner : state_->inner) inner.optimizer->finalize_variable_values(variables);
  if (!state_->options.use_ema) return;
  const Tensor trained = ops::not_equal(step_counter(), 0);
  for (const Variable& variable : variables) {
    if (const Variable* average = state_->find_slot(variable, State::kAverage)) {
      variable.assign(ops::where(trained, *average, variable));
    }
  }
}

Tensor Optimizer::update_number(DType dtype) const { return ops::cast(iterations() + 1, dtype); }

Tensor Optimizer::track(const Variable& mean, const Tensor& value, double beta) {
  const Tensor before = mean.value();
  Tensor after = before + ((value - before) * (1 - beta));
  mean.assign(after);
  return after;
}

void Optimizer::keep_if(const Tensor& condition, const Variables& state, FunctionRef<void()> action) {
  const Tensors before(state.begin(), state.end());
  action();
  for (size_t i = 0; i < state.size(); ++i) state[i].assign(ops::where(condition, state[i], before[i]));
}

}  // namespace cornu
