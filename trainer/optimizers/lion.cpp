#include <cornu/core/ops/ops.h>
#include <cornu/trainer/optimizers/lion.h>

namespace cornu::optimizers {
namespace {

const Registration kLion([] { register_builtin<Lion>("keras.optimizers", "Lion"); });

}  // namespace

Lion::Lion(const Options& options) : Optimizer("Lion", options), options_(options) {}

void Lion::build_slots(const Variables& variables) { add_slots(variables, {"momentum"}); }

void Lion::update(const Tensors& gradients, const Variables& variables, const Tensor& learning_rate) {
  for (size_t i = 0; i < variables.size(); ++i) {
    const Variable& variable = variables[i];
    const Variable momentum = slot(variable, "momentum");
    const Tensor blend = (momentum * options_.beta_1) + (gradients[i] * (1 - options_.beta_1));
    variable.assign_sub(ops::sign(blend) * ops::cast(learning_rate, variable.dtype()));
    track(momentum, gradients[i], options_.beta_2);
  }
}

}  // namespace cornu::optimizers
