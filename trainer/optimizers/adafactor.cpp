#include <cornu/core/ops/ops.h>
#include <cornu/trainer/optimizers/adafactor.h>

namespace cornu::optimizers {
namespace {

const Registration kAdafactor([] { register_builtin<Adafactor>("keras.optimizers", "Adafactor"); });

TensorSpec without_axis(const TensorSpec& spec, int64_t from_end) {
  Ints dims = spec.shape.dims();
  dims.erase(dims.end() + from_end);
  return {dims, spec.dtype};
}

Tensor root_mean_square(const Tensor& x) { return ops::sqrt(ops::mean(ops::square(x))); }

}  // namespace

Adafactor::Adafactor(const Options& options) : Optimizer("Adafactor", options), options_(options) {}

void Adafactor::build_slots(const Variables& variables) {
  for (const Variable& variable : variables) {
    if (variable.shape().rank() >= 2) {
      add_slot(variable, {.name = "rows", .spec = without_axis(variable.spec(), -1)});
      add_slot(variable, {.name = "columns", .spec = without_axis(variable.spec(), -2)});
    } else {
      // Keras's files have a placeholder for each factor.
      add_slot(variable, {.name = "no_rows", .spec = TensorSpec{{}, DType::Int32}});
      add_slot(variable, {.name = "no_columns", .spec = TensorSpec{{}, DType::Int32}});
    }
    add_slot(variable, {"velocity"});
  }
}

void Adafactor::update(const Tensors& gradients, const Variables& variables, const Tensor& learning_rate) {
  const Tensor step = update_number(learning_rate.dtype());
  const Tensor rate = ops::minimum(learning_rate, ops::rsqrt(step));
  const Tensor newest_share = ops::power(step, options_.beta_2_decay);
  for (size_t i = 0; i < variables.size(); ++i) {
    const Variable& variable = variables[i];
    const Tensor share = ops::cast(newest_share, variable.dtype());
    const auto blend = [&](std::string_view name, const Tensor& value) {
      const Variable mean = slot(variable, name);
      mean.assign(((1.0 - share) * mean) + (share * value));
      return mean.value();
    };
    const Tensor squares = ops::square(gradients[i]) + options_.epsilon_1;
    Tensor velocity;
    if (squares.rank() >= 2) {
      const Tensor rows = blend("rows", ops::mean(squares, -1));
      const Tensor columns = blend("columns", ops::mean(squares, -2));
      velocity = ops::expand_dims(rows / ops::mean(rows, -1, true), -1) * ops::expand_dims(columns, -2);
      slot(variable, "velocity").assign(velocity);
    } else {
      velocity = blend("velocity", squares);
    }
    const Tensor direction = gradients[i] / ops::sqrt(velocity);
    const Tensor size =
        ops::maximum(root_mean_square(variable), options_.epsilon_2) * ops::cast(rate, variable.dtype());
    variable.assign_sub(direction * (size / ops::maximum(root_mean_square(direction) / options_.clip_threshold, 1.0)));
  }
}

}  // namespace cornu::optimizers
