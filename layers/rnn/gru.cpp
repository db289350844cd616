#include <cornu/core/ops/ops.h>
#include <cornu/layers/rnn/cell_parts.h>
#include <cornu/layers/rnn/gru.h>

namespace cornu::layers {
namespace {

const Registration kGRU([] {
  register_builtin<GRUCell>("keras.layers", "GRUCell");
  register_builtin<GRU>("keras.layers", "GRU");
});

}  // namespace

GRUCell::GRUCell(int64_t units, const Options& options)
    : KernelCell(checked("GRUCell", "units", units, rules::kPositive), /*gates=*/3,
                 detail::shared_fields<KernelCellOptions>(options)),
      options_(checked("GRUCell", options)) {}

GRUCell GRUCell::from_config(const Config& config) { return detail::from_units<GRUCell>(config); }

Config GRUCell::get_config() const { return detail::write_cell(Layer::get_config(), units(), options_); }

void GRUCell::build(const SpecTree& inputs) {
  add_matrices(inputs.leaf().shape, options_.reset_after ? Ints{2} : Ints{});
}

RNNCell::Step GRUCell::begin_sequence(const Shape& input, bool training) const {
  const detail::DroppedProduct of_input(kernel(), input, input_dropout(training), mask_count(), seed());
  const auto of_state = [&](const Tensor& columns, int64_t gates) {
    return detail::DroppedProduct(columns, {input[0], units()}, state_dropout(training), gates, seed());
  };
  const auto blend = [gate = options_.recurrent_activation, activation = options_.activation](
                         const Tensor& h, const Tensor& update, const Tensor& candidate) {
    const Tensor z = gate(update);
    return Stepped{{z * h + (1 - z) * activation(candidate)}};
  };

  if (options_.reset_after) {
    const Tensors biases = bias().defined() ? ops::unstack(bias()) : Tensors(2);
    return [of_input, of_all = of_state(recurrent_kernel(), 3), biases, blend, gate = options_.recurrent_activation](
               const Tensor& x, const Tensors& states) {
      const Tensors a = ops::split(detail::with_bias(of_input(x), biases[0]), 3, -1);
      const Tensors b = ops::split(detail::with_bias(of_all(states[0]), biases[1]), 3, -1);
      return blend(states[0], a[0] + b[0], a[2] + gate(a[1] + b[1]) * b[2]);
    };
  }
  const Tensors columns = ops::split(recurrent_kernel(), Ints{2 * units()}, -1);
  const detail::DroppedProduct of_gates = of_state(columns[0], 2);
  const detail::DroppedProduct of_candidate = of_state(columns[1], 1);
  return [of_input, of_gates, of_candidate, bias = bias_value(), blend, gate = options_.recurrent_activation](
             const Tensor& x, const Tensors& states) {
    const Tensors a = ops::split(detail::with_bias(of_input(x), bias), 3, -1);
    const Tensors b = ops::split(of_gates(states[0]), 2, -1);
    return blend(states[0], a[0] + b[0], a[2] + of_candidate(gate(a[1] + b[1]) * states[0]));
  };
}

bool GRUCell::has_builtin_step() const {
  return detail::is_builtin_class(typeid(*this)) && options_.activation.is_builtin() &&
         options_.recurrent_activation.is_builtin();
}

GRU::GRU(int64_t units, const Options& options)
    : RNN(GRUCell(checked("GRU", "units", units, rules::kPositive),
                  detail::own_cell_options<GRUCellOptions>("GRU", "gru_cell", options)),
          detail::shared_fields<RNNOptions>(options)) {
  set_input_spec({.rank = 3});
}

GRU GRU::from_config(const Config& config) { return detail::from_units<GRU>(config); }

}  // namespace cornu::layers
