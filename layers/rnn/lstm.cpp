#include <cornu/core/ops/ops.h>
#include <cornu/layers/rnn/cell_parts.h>
#include <cornu/layers/rnn/lstm.h>

namespace cornu::layers {
namespace {

const Registration kLSTM([] {
  register_builtin<LSTMCell>("keras.layers", "LSTMCell");
  register_builtin<LSTM>("keras.layers", "LSTM");
});

}  // namespace

LSTMCell::LSTMCell(int64_t units, const Options& options)
    : KernelCell(checked("LSTMCell", "units", units, rules::kPositive), /*gates=*/4,
                 detail::shared_fields<KernelCellOptions>(options)),
      options_(checked("LSTMCell", options)) {}

LSTMCell LSTMCell::from_config(const Config& config) { return detail::from_units<LSTMCell>(config); }

Config LSTMCell::get_config() const { return detail::write_cell(Layer::get_config(), units(), options_); }

std::vector<Shape> LSTMCell::state_shapes() const { return {Shape{units()}, Shape{units()}}; }

RNNCell::Step LSTMCell::begin_sequence(const Shape& input, bool training) const {
  const detail::DroppedProduct of_input(kernel(), input, input_dropout(training), mask_count(), seed());
  const detail::DroppedProduct of_state(recurrent_kernel(), {input[0], units()}, state_dropout(training), mask_count(),
                                        seed());
  return [of_input, of_state, bias = bias_value(), gate = options_.recurrent_activation,
          activation = options_.activation](const Tensor& x, const Tensors& states) {
    const Tensor from_input = of_input(x);
    const Tensor sum = detail::with_bias(from_input + of_state(states[0]), bias);
    return Stepped{detail::lstm_states(sum, states[1], activation, gate)};
  };
}

bool LSTMCell::has_builtin_step() const {
  return detail::is_builtin_class(typeid(*this)) && options_.activation.is_builtin() &&
         options_.recurrent_activation.is_builtin();
}

LSTM::LSTM(int64_t units, const Options& options)
    : RNN(LSTMCell(checked("LSTM", "units", units, rules::kPositive),
                   detail::own_cell_options<LSTMCellOptions>("LSTM", "lstm_cell", options)),
          detail::shared_fields<RNNOptions>(options)) {
  set_input_spec({.rank = 3});
}

LSTM LSTM::from_config(const Config& config) { return detail::from_units<LSTM>(config); }

}  // namespace cornu::layers
