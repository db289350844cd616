#include <cornu/core/ops/ops.h>
#include <cornu/trainer/optimizers/ftrl.h>

namespace cornu::optimizers {
namespace {

const Registration kFtrl([] { register_builtin<Ftrl>("keras.optimizers", "Ftrl"); });

}  // namespace

Ftrl::Ftrl(const Options& options) : Optimizer("Ftrl", options), options_(options) {}

void Ftrl::build_slots(const Variables& variables) {
  for (const Variable& variable : variables) {
    add_slot(variable, {"accumulator", options_.initial_accumulator_value});
    add_slot(variable, {"linear"});
  }
}

void Ftrl::update(const Tensors& gradients, const Variables& variables, const Tensor& learning_rate) {
  const double l1 = options_.l1_regularization_strength;
  const double exponent = -options_.learning_rate_power;
  const auto raised = [&](const Tensor& x) { return exponent == 0.5 ? ops::sqrt(x) : ops::power(x, exponent); };
  for (size_t i = 0; i < variables.size(); ++i) {
    const Variable& variable = variables[i];
    const Tensor rate = ops::cast(learning_rate, variable.dtype());
    const Variable squares = slot(variable, "accumulator");
    const Tensor before = raised(squares);
    squares.assign_add(ops::square(gradients[i]));
    const Tensor after = raised(squares);
    const Variable linear = slot(variable, "linear");
    const Tensor pull = (2 * options_.l2_shrinkage_regularization_strength) - ((after - before) / rate);
    linear.assign_add(gradients[i] + (pull * variable));
    const Tensor curvature = ((after + options_.beta) / rate) + (2 * options_.l2_regularization_strength);
    variable.assign((ops::clip(linear, -l1, l1) - linear) / curvature);
  }
}

}  // namespace cornu::optimizers
