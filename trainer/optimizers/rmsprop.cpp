#include <cornu/core/ops/ops.h>
#include <cornu/trainer/optimizers/rmsprop.h>

namespace cornu::optimizers {
namespace {

const Registration kRmsprop([] { register_builtin<RMSprop>("keras.optimizers", "RMSprop", {"rmsprop"}); });

}  // namespace

RMSprop::RMSprop(const Options& options) : Optimizer("RMSprop", options), options_(options) {}

void RMSprop::build_slots(const Variables& variables) {
  add_slots(variables, {"velocity"});
  if (options_.momentum > 0) add_slots(variables, {"momentum"});
  if (options_.centered) add_slots(variables, {"average_gradient"});
}

void RMSprop::update(const Tensors& gradients, const Variables& variables, const Tensor& learning_rate) {
  const double rho = options_.rho;
  for (size_t i = 0; i < variables.size(); ++i) {
    const Variable& variable = variables[i];
    // slot = kept * slot + added, which is also returned.
    const auto blend = [&](std::string_view name, double kept, const Tensor& added) {
      const Variable state = slot(variable, name);
      Tensor after = (kept * state) + added;
      state.assign(after);
      return after;
    };
    Tensor spread = blend("velocity", rho, (1 - rho) * ops::square(gradients[i]));
    if (options_.centered) spread = spread - ops::square(blend("average_gradient", rho, (1 - rho) * gradients[i]));
    const Tensor step =
        ops::cast(learning_rate, variable.dtype()) * gradients[i] / ops::sqrt(spread + options_.epsilon);
    variable.assign_sub(options_.momentum > 0 ? blend("momentum", options_.momentum, step) : step);
  }
}

}  // namespace cornu::optimizers
