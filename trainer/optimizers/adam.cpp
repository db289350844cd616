#include <cornu/core/ops/ops.h>
#include <cornu/trainer/optimizers/adam.h>

namespace cornu::optimizers {
namespace {

const Registration kAdam([] {
  register_builtin<Adam>("keras.optimizers", "Adam");
  register_builtin<AdamW>("keras.optimizers", "AdamW", {"adamw"});
});

}  // namespace

Adam::Adam(const Options& options) : Adam("Adam", options) {}

AdamW::AdamW(const Options& options) : Adam("AdamW", options) {}

void Adam::build_slots(const Variables& variables) {
  add_slots(variables, {"momentum", "velocity"});
  if (amsgrad_) add_slots(variables, {"velocity_hat"});
}

void Adam::update(const Tensors& gradients, const Variables& variables, const Tensor& learning_rate) {
  const Tensor step = update_number(learning_rate.dtype());
  const Tensor alpha = learning_rate * ops::sqrt(1.0 - ops::power(beta_2_, step)) / (1.0 - ops::power(beta_1_, step));
  for (size_t i = 0; i < variables.size(); ++i) {
    const Variable& variable = variables[i];
    const Tensor momentum = track(slot(variable, "momentum"), gradients[i], beta_1_);
    Tensor velocity = track(slot(variable, "velocity"), ops::square(gradients[i]), beta_2_);
    if (amsgrad_) {
      const Variable largest = slot(variable, "velocity_hat");
      velocity = ops::maximum(largest, velocity);
      largest.assign(velocity);
    }
    variable.assign_sub(momentum * ops::cast(alpha, variable.dtype()) / (ops::sqrt(velocity) + epsilon_));
  }
}

}  // namespace cornu::optimizers
