#include <cornu/core/format.h>
#include <cornu/core/ops/ops.h>
#include <cornu/layers/kernel_options.h>
#include <cornu/layers/rnn/cell_parts.h>
#include <cornu/layers/rnn/lstm.h>

namespace cornu::layers {
namespace {

const Registration kLSTM([] {
  register_builtin<LSTMCell>("keras.layers", "LSTMCell");
  register_builtin<LSTM>("keras.layers", "LSTM");
});

constexpr int64_t kLSTMGates = 4;

/// Starts the forget gate's bias at 1, so that the cell remembers until it learns not to.
class UnitForgetBias : public Initializer {
 public:
  explicit UnitForgetBias(Ref<Initializer> others) : others_(std::move(others)) {}

 protected:
  Tensor call(const Shape& shape, DType dtype) const override {
    const int64_t units = shape[0] / kLSTMGates;
    return ops::concatenate({(*others_)({units}, dtype), ops::ones({units}, dtype), (*others_)({2 * units}, dtype)});
  }

 private:
  Ref<Initializer> others_;
};

LSTMCell cell_of(int64_t units, const LSTMOptions& options) {
  auto own = detail::shared_fields<LSTMCellOptions>(checked("LSTM", options));
  own.name = "lstm_cell";
  own.dtype = options.dtype;
  return LSTMCell(checked("LSTM", "units", units, rules::kPositive), own);
}

RNNOptions loop_of(const LSTMOptions& options) {
  auto loop = detail::shared_fields<RNNOptions>(options);
  loop.name = options.name;
  loop.dtype = options.dtype;
  loop.trainable = options.trainable;
  loop.activity_regularizer = options.activity_regularizer;
  return loop;
}

Config with_cell_arguments(Config config, const LSTMCell& cell) {
  config.set("units", cell.units());
  return write_options(cell.options(), std::move(config));
}

template <class L, class Options>
L from_units(const Config& config) {
  ConfigReader reader(config);
  const auto units = reader.take<int64_t>("units");
  return L(units, reader.ignore({"use_cudnn"}).finish<Options>());
}

}  // namespace

LSTMCell::LSTMCell(int64_t units, const LSTMCellOptions& options)
    : RNNCell(options),
      units_(checked("LSTMCell", "units", units, rules::kPositive)),
      options_(checked("LSTMCell", options)) {
  if (options.dropout > 0 || options.recurrent_dropout > 0) generator_ = add_seed_generator(options.seed);
  set_input_spec({.rank = 2});
}

LSTMCell LSTMCell::from_config(const Config& config) { return from_units<LSTMCell, LSTMCellOptions>(config); }

Config LSTMCell::get_config() const { return with_cell_arguments(Layer::get_config(), *this); }

std::vector<Shape> LSTMCell::state_shapes() const { return {Shape{units_}, Shape{units_}}; }

void LSTMCell::build(const SpecTree& inputs) {
  const int64_t features = inputs.leaf().shape[-1];
  if (features == kUnknown) fail("the last axis of its input must be known, got shape {}", inputs.leaf().shape);
  const int64_t width = Shape{kLSTMGates, units_}.numel();
  kernel_ = add_weight("kernel", {features, width}, kernel_options(options_));
  recurrent_kernel_ = add_weight("recurrent_kernel", {units_, width},
                                 {.initializer = options_.recurrent_initializer,
                                  .regularizer = options_.recurrent_regularizer,
                                  .constraint = options_.recurrent_constraint});
  if (options_.use_bias) {
    WeightOptions how = bias_options(options_);
    if (options_.unit_forget_bias) how.initializer = UnitForgetBias(how.initializer);
    bias_ = add_weight("bias", {width}, how);
  }
  set_input_spec({.rank = 2, .axes = {{-1, features}}});
}

RNNCell::Step LSTMCell::begin_sequence(const Shape& input, bool training) const {
  const random::Seed seed = generator_ ? random::Seed(*generator_) : random::Seed();
  // As in Keras, the gates have masks of their own only with recurrent dropout.
  const int64_t groups = options_.recurrent_dropout > 0 ? kLSTMGates : 1;
  const detail::DroppedProduct of_input(kernel_, input, training ? options_.dropout : 0, groups, seed);
  const detail::DroppedProduct of_state(recurrent_kernel_, {input[0], units_},
                                        training ? options_.recurrent_dropout : 0, groups, seed);
  return [of_input, of_state, bias = bias_.defined() ? bias_.value() : Tensor(), gate = options_.recurrent_activation,
          activation = options_.activation](const Tensor& x, const Tensors& states) {
    const Tensor from_input = of_input(x);
    const Tensor sum = from_input + of_state(states[0]);
    const Tensors z = ops::split(bias.defined() ? sum + bias : sum, kLSTMGates, -1);
    const Tensor c = gate(z[1]) * states[1] + gate(z[0]) * activation(z[2]);
    return Stepped{{gate(z[3]) * activation(c), c}};
  };
}

LSTM::LSTM(int64_t units, const LSTMOptions& options) : RNN(cell_of(units, options), loop_of(options)) {
  set_input_spec({.rank = 3});
}

LSTM LSTM::from_config(const Config& config) { return from_units<LSTM, LSTMOptions>(config); }

Config LSTM::get_config() const {
  Config config = with_cell_arguments(loop_config(), *cell().as<LSTMCell>());
  config.set("activity_regularizer", write_config(activity_regularizer()));
  return config;
}

}  // namespace cornu::layers
