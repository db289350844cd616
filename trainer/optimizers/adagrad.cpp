#include <cornu/core/ops/ops.h>
#include <cornu/trainer/optimizers/adagrad.h>

namespace cornu::optimizers {
namespace {

const Registration kAdagrad([] {
  register_builtin<Adagrad>("keras.optimizers", "Adagrad");
  register_builtin<Adadelta>("keras.optimizers", "Adadelta");
});

}  // namespace

Adagrad::Adagrad(const Options& options) : Optimizer("Adagrad", options), options_(options) {}

void Adagrad::build_slots(const Variables& variables) {
  for (const Variable& variable : variables) add_slot(variable, {"accumulator", options_.initial_accumulator_value});
}

void Adagrad::update(const Tensors& gradients, const Variables& variables, const Tensor& learning_rate) {
  for (size_t i = 0; i < variables.size(); ++i) {
    const Variable& variable = variables[i];
    const Variable squares = slot(variable, "accumulator");
    squares.assign_add(ops::square(gradients[i]));
    variable.assign_sub(gradients[i] * ops::cast(learning_rate, variable.dtype()) /
                        ops::sqrt(squares + options_.epsilon));
  }
}

Adadelta::Adadelta(const Options& options) : Optimizer("Adadelta", options), options_(options) {}

void Adadelta::build_slots(const Variables& variables) { add_slots(variables, {"squared_gradient", "squared_step"}); }

void Adadelta::update(const Tensors& gradients, const Variables& variables, const Tensor& learning_rate) {
  for (size_t i = 0; i < variables.size(); ++i) {
    const Variable& variable = variables[i];
    const Tensor squared_gradient = track(slot(variable, "squared_gradient"), ops::square(gradients[i]), options_.rho);
    const Variable squared_step = slot(variable, "squared_step");
    const Tensor step =
        gradients[i] * ops::sqrt((squared_step + options_.epsilon) / (squared_gradient + options_.epsilon));
    track(squared_step, ops::square(step), options_.rho);
    variable.assign_sub(step * ops::cast(learning_rate, variable.dtype()));
  }
}

}  // namespace cornu::optimizers
