#include <cornu/core/ops/ops.h>
#include <cornu/trainer/optimizers/adam_variants.h>

namespace cornu::optimizers {
namespace {

const Registration kAdamVariants([] {
  register_builtin<Adamax>("keras.optimizers", "Adamax");
  register_builtin<Nadam>("keras.optimizers", "Nadam");
  register_builtin<Lamb>("keras.optimizers", "Lamb");
});

}  // namespace

Adamax::Adamax(const Options& options) : Optimizer("Adamax", options), options_(options) {}

void Adamax::build_slots(const Variables& variables) { add_slots(variables, {"momentum", "norm"}); }

void Adamax::update(const Tensors& gradients, const Variables& variables, const Tensor& learning_rate) {
  const Tensor rate = learning_rate / (1.0 - ops::power(options_.beta_1, update_number(learning_rate.dtype())));
  for (size_t i = 0; i < variables.size(); ++i) {
    const Variable& variable = variables[i];
    const Tensor momentum = track(slot(variable, "momentum"), gradients[i], options_.beta_1);
    const Variable norm = slot(variable, "norm");
    const Tensor largest = ops::maximum(options_.beta_2 * norm, ops::abs(gradients[i]));
    norm.assign(largest);
    variable.assign_sub(momentum * ops::cast(rate, variable.dtype()) / (largest + options_.epsilon));
  }
}

Nadam::Nadam(const Options& options) : Optimizer("Nadam", options), options_(options) {}

void Nadam::build_slots(const Variables& variables) {
  add_slots(variables, {"momentum", "velocity"});
  product_ = add_state("momentum_product", 1, variables.empty() ? DType::Float32 : variables[0].dtype());
}

void Nadam::update(const Tensors& gradients, const Variables& variables, const Tensor& learning_rate) {
  const Tensor step = update_number(learning_rate.dtype());
  const auto momentum_at = [&](const Tensor& t) { return options_.beta_1 * (1.0 - (0.5 * ops::power(0.96, t))); };
  const Tensor now = momentum_at(step);
  const Tensor next = momentum_at(step + 1.0);
  const Tensor product = product_ * now;
  product_.assign(product);
  const Tensor on_mean = learning_rate * next / (1.0 - (product * next));
  const Tensor on_gradient = learning_rate * (1.0 - now) / (1.0 - product);
  const Tensor correction = 1.0 - ops::power(options_.beta_2, step);
  for (size_t i = 0; i < variables.size(); ++i) {
    const Variable& variable = variables[i];
    const DType type = variable.dtype();
    const Tensor momentum = track(slot(variable, "momentum"), gradients[i], options_.beta_1);
    const Tensor velocity = track(slot(variable, "velocity"), ops::square(gradients[i]), options_.beta_2);
    const Tensor ahead = (momentum * ops::cast(on_mean, type)) + (gradients[i] * ops::cast(on_gradient, type));
    variable.assign_sub(ahead / (ops::sqrt(velocity / ops::cast(correction, type)) + options_.epsilon));
  }
}

Lamb::Lamb(const Options& options) : Optimizer("Lamb", options), options_(options) {}

void Lamb::build_slots(const Variables& variables) { add_slots(variables, {"momentum", "velocity"}); }

void Lamb::update(const Tensors& gradients, const Variables& variables, const Tensor& learning_rate) {
  const Tensor step = update_number(learning_rate.dtype());
  const Tensor first_correction = 1.0 - ops::power(options_.beta_1, step);
  const Tensor second_correction = 1.0 - ops::power(options_.beta_2, step);
  for (size_t i = 0; i < variables.size(); ++i) {
    const Variable& variable = variables[i];
    const DType type = variable.dtype();
    const Tensor momentum = track(slot(variable, "momentum"), gradients[i], options_.beta_1);
    const Tensor velocity = track(slot(variable, "velocity"), ops::square(gradients[i]), options_.beta_2);
    const Tensor direction = momentum / ops::cast(first_correction, type) /
                             (ops::sqrt(velocity / ops::cast(second_correction, type)) + options_.epsilon);
    const Tensor size = ops::sqrt(ops::sum(ops::square(variable)));
    const Tensor length = ops::sqrt(ops::sum(ops::square(direction)));
    const Tensor trust = ops::where((size > 0.0) & (length > 0.0), size / length, 1.0);
    variable.assign_sub(direction * (trust * ops::cast(learning_rate, type)));
  }
}

}  // namespace cornu::optimizers
