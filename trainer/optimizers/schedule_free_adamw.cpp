#include <cornu/core/ops/ops.h>
#include <cornu/trainer/optimizers/schedule_free_adamw.h>

namespace cornu::optimizers {
namespace {

const Registration kScheduleFreeAdamw([] {
  register_builtin<ScheduleFreeAdamW>("keras.optimizers", "ScheduleFreeAdamW", {"schedulefreeadamw"});
});

}  // namespace

ScheduleFreeAdamW::ScheduleFreeAdamW(const Options& options)
    : Optimizer("ScheduleFreeAdamW", options), options_(options) {}

void ScheduleFreeAdamW::build_slots(const Variables& variables) {
  for (const Variable& variable : variables) {
    add_slot(variable, {"iterate", std::nullopt});
    add_slot(variable, {"velocity"});
  }
}

// The variable is y = (1 - beta_1) z + beta_1 x, where z is the iterate and x its mean, so x needs no slot.
void ScheduleFreeAdamW::update(const Tensors& gradients, const Variables& variables, const Tensor& learning_rate) {
  const Tensor step = update_number(learning_rate.dtype());
  Tensor rate = learning_rate;
  if (options_.warmup_steps > 0) rate = rate * ops::minimum(step / static_cast<double>(options_.warmup_steps), 1.0);
  const Tensor correction = 1.0 - ops::power(options_.beta_2, step);
  for (size_t i = 0; i < variables.size(); ++i) {
    const Variable& variable = variables[i];
    const DType type = variable.dtype();
    const Tensor velocity = track(slot(variable, "velocity"), ops::square(gradients[i]), options_.beta_2);
    const Tensor change =
        gradients[i] * ops::cast(rate, type) / (ops::sqrt(velocity / ops::cast(correction, type)) + options_.epsilon);
    const Variable iterate = slot(variable, "iterate");
    iterate.assign_sub(change);
    const Tensor share = ops::cast(1.0 / step, type);
    variable.assign_add((share * (iterate - variable)) - (change * ((1.0 - share) * (1 - options_.beta_1))));
  }
}

}  // namespace cornu::optimizers
