#include <cornu/core/ops/ops.h>
#include <cornu/trainer/optimizers/sgd.h>

namespace cornu::optimizers {
namespace {

const Registration kSgd([] { register_builtin<SGD>("keras.optimizers", "SGD"); });

}  // namespace

SGD::SGD(const Options& options) : Optimizer("SGD", options), options_(options) {}

void SGD::build_slots(const Variables& variables) {
  if (options_.momentum != 0) add_slots(variables, {"momentum"});
}

void SGD::update(const Tensors& gradients, const Variables& variables, const Tensor& learning_rate) {
  for (size_t i = 0; i < variables.size(); ++i) {
    const Variable& variable = variables[i];
    const Tensor step = gradients[i] * ops::cast(learning_rate, variable.dtype());
    if (options_.momentum == 0) {
      variable.assign_sub(step);
      continue;
    }
    const Variable momentum = slot(variable, "momentum");
    const Tensor velocity = (momentum * options_.momentum) - step;
    momentum.assign(velocity);
    variable.assign_add(options_.nesterov ? (velocity * options_.momentum) - step : velocity);
  }
}

}  // namespace cornu::optimizers
