#include <cornu/core/jit.h>
#include <cornu/core/ops/operators.h>
#include <cornu/core/ops/ops.h>
#include <cornu/layers/rnn/lstm.h>
#include <cornu/trainer/models/sequential.h>

#include "tests/support/layer_cases.h"

#include <set>

namespace cornu::testing {
namespace {

using namespace layers;

// The values are from Keras.
std::vector<LayerCase> lstm_cases() {
  const Tensor x = wave({2, 3, 2});
  const Tensor masked = x.with_mask(bits({2, 3}, "101010"));
  const std::vector<double> last = {0.153299, 0.112458, 0.228311, -0.050215};
  const std::vector<Shape> weights = {{2, 8}, {2, 8}, {8}};
  std::vector<LayerCase> cases;
  const auto add = [&](const std::string& name, LSTMOptions options, const Tensor& input,
                       const std::vector<double>& expected, const CallOptions& call = {}) {
    std::vector<Shape> outputs(options.return_state ? 3 : 1, Shape{2, 2});
    if (options.return_sequences) outputs.front() = {2, 3, 2};
    const bool has_mask = options.return_sequences && input.mask().defined();
    for (const bool unroll : {false, true}) {
      options.unroll = unroll;
      cases.push_back(with_wave_weights(
          {weights.begin(), weights.end() - (options.use_bias ? 0 : 1)},
          {.name = unroll ? name + "_unrolled" : name,
           .make = maker<LSTM>(options, 2),
           .inputs = input,
           .options = call,
           .output_shapes = outputs,
           .expected = expected,
           .expected_mask = has_mask ? std::vector<double>{1, 0, 1, 0, 1, 0} : std::vector<double>{}}));
    }
  };
  add("last", {.dropout = 0.5, .recurrent_dropout = 0.5}, x, last);
  add("backwards", {.return_sequences = true, .go_backwards = true}, x,
      {0.095290, 0.048127, 0.171727, 0.164073, 0.172660, 0.158846, 0.106461, 0.121634, 0.103167, 0.021353, 0.067377,
       -0.024429});
  add("masked_with_states", {.return_sequences = true, .return_state = true}, masked,
      {0.091619, 0.066160, 0.091619, 0.066160, 0.144029, 0.088847, 0, 0, 0.062607, -0.038949, 0.062607, -0.038949});
  add("masked_last", {}, masked, {0.144029, 0.088847, 0.062607, -0.038949});
  add("masked_to_zero", {.return_sequences = true, .zero_output_for_mask = true}, masked,
      {0.091619, 0.066160, 0, 0, 0.144029, 0.088847, 0, 0, 0.062607, -0.038949, 0, 0});
  add("masked_to_zero_last", {.zero_output_for_mask = true}, masked, {0.144029, 0.088847, 0, 0});
  add("initial_state", {.activation = "softsign", .recurrent_activation = "hard_sigmoid", .use_bias = false}, x,
      {0.078095, 0.094239, -0.098372, -0.048884}, {.tensors = {{"initial_state", {wave({2, 2}, 1), wave({2, 2}, 2)}}}});
  cases.push_back(with_wave_weights(
      weights, {.name = "rnn_of_a_cell",
                .make = [](DType dtype) -> Ref<Layer> { return RNN(LSTMCell(2, {.dtype = dtype}), {.dtype = dtype}); },
                .inputs = x,
                .output_shapes = {{2, 2}},
                .expected = last}));
  cases.push_back(with_wave_weights(weights, {.name = "cell_alone",
                                              .make = maker<LSTMCell, LSTMCellOptions>({}, 2),
                                              .inputs = wave({1, 2}),
                                              .output_shapes = {{1, 2}, {1, 2}, {1, 2}},
                                              .expected = {0.091619, 0.066160}}));
  return cases;
}
INSTANTIATE_TEST_SUITE_P(LSTM, LayerCheck, ::testing::ValuesIn(lstm_cases()), layer_case_name);

/// Keeps the sum of its inputs, and puts out ten times that.
class SummingCell : public RNNCell {
 public:
  std::vector<Shape> state_shapes() const override { return {Shape{1}}; }
  std::optional<Shape> output_shape() const override { return Shape{1}; }
  Step begin_sequence(const Shape& /*input*/, bool /*training*/) const override {
    return [](const Tensor& x, const Tensors& states) { return Stepped{{states[0] + x}, (states[0] + x) * 10}; };
  }
};

class RecurrentTest : public SettingTest {};
CORNU_IN_EVERY_SETTING(RecurrentTest);

TEST_P(RecurrentTest, RunsAUsersCellWhoseOutputIsNotItsState) {
  RNN layer(SummingCell(), {.return_state = true});
  const auto run = jit([&](const Tensor& x) { return layer(x); });
  const Tensor x = floats({2, 3, 1}, {1, 2, 3, 4, 5, 6});
  EXPECT_TRUE(has_values(run(x)[0], {60, 150}));
  const TensorTree masked = run(x.with_mask(bits({2, 3}, "110000")));
  EXPECT_TRUE(has_values(masked[0], {30, 0}));
  EXPECT_TRUE(has_values(masked[1], {3, 0}));
}

TEST_P(RecurrentTest, AStatefulLayerGoesOnWhereTheLastBatchEnded) {
  const Ref layer = RNN(SummingCell(), {.stateful = true});
  Sequential model{Input({2, 1}, {.batch_size = 1}), layer};
  const Tensor x = floats({3, 2, 1}, {1, 2, 3, 4, 5, 6});
  EXPECT_TRUE(has_values(model.predict(x, {.batch_size = 1, .verbose = 0}), {30, 100, 210}));
  EXPECT_TRUE(has_values(layer->states()[0], {21}));
  EXPECT_TRUE(model.weights().empty());
  EXPECT_TRUE(throws_with([&] { layer(x); }, {"stateful", "1 rows, got 3"}));
  layer->reset_state();
  EXPECT_TRUE(has_values(model.predict(x, {.batch_size = 1, .verbose = 0}), {30, 100, 210}));
}

TEST_P(RecurrentTest, DropoutKeepsItsMasksForASequenceAndDrawsThemAfreshForTheNext) {
  // Linear gates of 1, but a forget gate of 0, leave h = dropped(x) + dropped(h) / 2, and a kept value is doubled.
  for (const bool recurrent : {false, true}) {
    LSTM layer(1, {.activation = "linear",
                   .recurrent_activation = "linear",
                   .dropout = recurrent ? 0 : 0.5,
                   .recurrent_dropout = recurrent ? 0.5 : 0,
                   .seed = 3});
    const Tensor ones(std::vector<float>(300, 1), {100, 3, 1});
    layer.build_for(ones.shape());
    layer.set_weights({floats({1, 4}, {0, 0, 1, 0}), floats({1, 4}, {0, 0, 0.5, 0}), floats({4}, {1, 0, 0, 1})});
    const auto run = jit([&](const Tensor& x) -> Tensor { return layer(x, {.training = true}); });
    const std::vector<float> outputs = run(ones).to_vector();
    EXPECT_EQ(std::set(outputs.begin(), outputs.end()), (recurrent ? std::set{1.0F, 3.0F} : std::set{0.0F, 3.5F}));
    EXPECT_NE(run(ones).to_vector(), outputs);
  }
}

TEST(LSTM, TrainsWithAsManyKernelsOverAThousandStepsAsOverAHundred) {
  for (const Mode mode : {Mode::Graph, Mode::Jit}) {
    const ScopedSetting setting({.mode = mode});
    Sequential model{Input({kUnknown, 8}), LSTM(16)};
    model.compile({.optimizer = "sgd", .loss = "mse"});
    const auto stats = [&](int64_t steps) {
      return model.train_program(TensorSpec{{4, steps, 8}}, TensorSpec{{4, 16}})->stats();
    };
    const ProgramStats hundred = stats(100);
    const ProgramStats thousand = stats(1000);
    EXPECT_GT(hundred.kernels, 0);
    EXPECT_EQ(thousand.kernels, hundred.kernels);
    EXPECT_EQ(thousand.library_calls, hundred.library_calls);
  }
}

TEST(LSTM, ShowsAUsersActivationEveryStepsValuesInEagerMode) {
  const ScopedSetting setting({"cpu", Mode::Eager});
  std::vector<double> seen;
  const auto watch = [&](const Tensor& x) {
    if (x.is_concrete()) seen.push_back(ops::max(x).item());
    return ops::tanh(x);
  };
  LSTM(2, {.activation = watch})(ops::ones({1, 5, 3}));
  EXPECT_EQ(seen.size(), 2 * 5);
}

TEST(LSTM, KeepsItsWeightsInItsCellAndStartsByRemembering) {
  LSTM layer(2);
  layer.build_for({kUnknown, kUnknown, 3});
  ASSERT_EQ(layer.children().size(), 1U);
  EXPECT_EQ(layer.children()[0].attribute, "cell");
  EXPECT_TRUE(has_values(layer.cell().as<LSTMCell>()->bias(), {0, 0, 1, 1, 0, 0, 0, 0}));
  const Config config = layer.get_config();
  EXPECT_EQ(std::set(config.keys().begin(), config.keys().end()), (std::set<std::string>{"name",
                                                                                         "trainable",
                                                                                         "dtype",
                                                                                         "return_sequences",
                                                                                         "return_state",
                                                                                         "go_backwards",
                                                                                         "stateful",
                                                                                         "unroll",
                                                                                         "zero_output_for_mask",
                                                                                         "units",
                                                                                         "activation",
                                                                                         "recurrent_activation",
                                                                                         "use_bias",
                                                                                         "kernel_initializer",
                                                                                         "recurrent_initializer",
                                                                                         "bias_initializer",
                                                                                         "unit_forget_bias",
                                                                                         "kernel_regularizer",
                                                                                         "recurrent_regularizer",
                                                                                         "bias_regularizer",
                                                                                         "activity_regularizer",
                                                                                         "kernel_constraint",
                                                                                         "recurrent_constraint",
                                                                                         "bias_constraint",
                                                                                         "dropout",
                                                                                         "recurrent_dropout",
                                                                                         "seed"}));
}

TEST(LSTM, NamesWhatDoesNotFit) {
  const Tensor x = wave({2, 3, 2});
  EXPECT_TRUE(throws_with([] { LSTM(0); }, {"LSTM: units must be positive"}));
  EXPECT_TRUE(throws_with([] { LSTM(2, {.dropout = 1}); }, {"LSTM: dropout"}));
  EXPECT_TRUE(throws_with([] { LSTM(2)(wave({2, 3})); }, {"LSTM", "(2, 3)"}));
  EXPECT_TRUE(throws_with([] { LSTM(2)(wave({2, 0, 3})); }, {"at least one step"}));
  EXPECT_TRUE(throws_with([] { LSTM(2, {.stateful = true})(Input({3, 2})); }, {"batch_size"}));
  EXPECT_TRUE(
      throws_with([] { LSTM(2, {.unroll = true})(Input({kUnknown, 2})); }, {"unroll", "known number of steps"}));
  EXPECT_TRUE(throws_with([&] { LSTM(2)(x, {.tensors = {{"initial_state", wave({2, 2})}}}); }, {"expected 2 states"}));
  EXPECT_TRUE(throws_with([&] { LSTM(2)(x, {.mask = bits({2, 2}, "1111")}); }, {"mask of shape (2, 3)", "(2, 2)"}));
}

}  // namespace
}  // namespace cornu::testing
