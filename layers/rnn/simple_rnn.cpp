#include <cornu/core/ops/ops.h>
#include <cornu/layers/rnn/cell_parts.h>
#include <cornu/layers/rnn/simple_rnn.h>

namespace cornu::layers {
namespace {

const Registration kSimpleRNN([] {
  register_builtin<SimpleRNNCell>("keras.layers", "SimpleRNNCell");
  register_builtin<SimpleRNN>("keras.layers", "SimpleRNN");
});

}  // namespace

SimpleRNNCell::SimpleRNNCell(int64_t units, const Options& options)
    : KernelCell(checked("SimpleRNNCell", "units", units, rules::kPositive), /*gates=*/1,
                 detail::shared_fields<KernelCellOptions>(options)),
      options_(checked("SimpleRNNCell", options)) {}

SimpleRNNCell SimpleRNNCell::from_config(const Config& config) { return detail::from_units<SimpleRNNCell>(config); }

Config SimpleRNNCell::get_config() const { return detail::write_cell(Layer::get_config(), units(), options_); }

RNNCell::Step SimpleRNNCell::begin_sequence(const Shape& input, bool training) const {
  const detail::DroppedProduct of_input(kernel(), input, input_dropout(training), 1, seed());
  const detail::DroppedProduct of_state(recurrent_kernel(), {input[0], units()}, state_dropout(training), 1, seed());
  return [of_input, of_state, bias = bias_value(), activation = options_.activation](const Tensor& x,
                                                                                     const Tensors& states) {
    const Tensor from_input = of_input(x);
    return Stepped{{activation(detail::with_bias(from_input + of_state(states[0]), bias))}};
  };
}

bool SimpleRNNCell::has_builtin_step() const {
  return detail::is_builtin_class(typeid(*this)) && options_.activation.is_builtin();
}

SimpleRNN::SimpleRNN(int64_t units, const Options& options)
    : RNN(SimpleRNNCell(checked("SimpleRNN", "units", units, rules::kPositive),
                        detail::own_cell_options<SimpleRNNCellOptions>("SimpleRNN", "simple_rnn_cell", options)),
          detail::shared_fields<RNNOptions>(options)) {
  set_input_spec({.rank = 3});
}

SimpleRNN SimpleRNN::from_config(const Config& config) { return detail::from_units<SimpleRNN>(config); }

}  // namespace cornu::layers
