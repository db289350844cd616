// The recurrent layers beside LSTM, and the layers that wrap others.

#include <cornu/cornu.h>

#include "tests/support/layer_cases.h"

#include <set>

namespace cornu::testing {
namespace {

using namespace layers;

// The values are from Keras.
std::vector<LayerCase> recurrent_cases() {
  const Tensor x = wave({2, 3, 2});
  const Tensor masked = x.with_mask(bits({2, 3}, "101010"));
  const std::vector<double> mask = {1, 0, 1, 0, 1, 0};
  const std::vector<Shape> simple = {{2, 2}, {2, 2}, {2}};
  const std::vector<Shape> two_simple = {{2, 1}, {1, 1}, {1}, {2, 1}, {1, 1}, {1}};
  const auto both_ways = [](const SimpleRNNOptions& inner, const std::optional<std::string>& mode) {
    return [=](DType dtype) {
      return Bidirectional(maker<SimpleRNN>(inner, 1)(dtype).as<RNN>(), {.merge_mode = mode, .dtype = dtype});
    };
  };
  const auto stack = [](DType dtype) {
    return StackedRNNCells({LSTMCell(2, {.dtype = dtype}), SimpleRNNCell(1, {.dtype = dtype})}, {.dtype = dtype});
  };
  const std::vector<Shape> stacked = {{2, 8}, {2, 8}, {8}, {2, 1}, {1, 1}, {1}};
  return {
      with_wave_weights(simple, {.name = "simple",
                                 .make = maker<SimpleRNN>({.go_backwards = true}, 2),
                                 .inputs = x,
                                 .output_shapes = {{2, 2}},
                                 .expected = {-0.105474, 0.159193, 0.013250, 0.856786}}),
      with_wave_weights(simple, {.name = "simple_cell",
                                 .make = maker<SimpleRNNCell>({}, 2),
                                 .inputs = wave({1, 2}),
                                 .output_shapes = {{1, 2}, {1, 2}},
                                 .expected = {-0.810615, -0.155175}}),
      with_wave_weights({{2, 6}, {2, 6}, {2, 6}},
                        {.name = "gru_masked",
                         .make = maker<GRU>({.dropout = 0.5, .return_sequences = true, .return_state = true}, 2),
                         .inputs = masked,
                         .output_shapes = {{2, 3, 2}, {2, 2}},
                         .expected = {0.138302, 0.009543, 0.138302, 0.009543, 0.747776, 0.715322, 0, 0, 0.402994,
                                      0.104610, 0.402994, 0.104610},
                         .expected_mask = mask}),
      with_wave_weights({{2, 6}, {2, 6}, {6}}, {.name = "gru_reset_before",
                                                .make = maker<GRU>({.reset_after = false}, 2),
                                                .inputs = x,
                                                .output_shapes = {{2, 2}},
                                                .expected = {0.701111, 0.489152, 0.433336, 0.157327}}),
      with_wave_weights({{2, 6}, {2, 6}}, {.name = "gru_cell",
                                           .make = maker<GRUCell>({.use_bias = false}, 2),
                                           .inputs = wave({1, 2}),
                                           .options = {.tensors = {{"states", wave({1, 2}, 1)}}},
                                           .output_shapes = {{1, 2}, {1, 2}},
                                           .expected = {0.248008, 0.179018}}),
      with_wave_weights(stacked,
                        {.name = "stacked",
                         .make = [=](DType dtype) { return RNN(stack(dtype), {.return_state = true, .dtype = dtype}); },
                         .inputs = masked,
                         .output_shapes = {{2, 1}, {2, 2}, {2, 2}, {2, 1}},
                         .expected = {0.889541, 0.565789}}),
      with_wave_weights(stacked, {.name = "stacked_cells",
                                  .make = stack,
                                  .inputs = wave({1, 2}),
                                  .output_shapes = {{1, 1}, {1, 2}, {1, 2}, {1, 1}},
                                  .expected = {0.634385}}),
      with_wave_weights(two_simple,
                        {.name = "bidirectional_masked",
                         .make = both_ways({.return_sequences = true}, "concat"),
                         .inputs = masked,
                         .output_shapes = {{2, 3, 2}},
                         .expected = {-0.818697, 0.931630, 0, 0, 0.409864, 0.440818, 0, 0, -0.206234, 0.380191, 0, 0},
                         .expected_mask = mask}),
      with_wave_weights(two_simple, {.name = "bidirectional_from_states",
                                     .make = both_ways({.return_state = true}, "ave"),
                                     .inputs = x,
                                     .options = {.tensors = {{"initial_state", {wave({2, 1}, 1), wave({2, 1}, 2)}}}},
                                     .output_shapes = {{2, 1}, {2, 1}, {2, 1}},
                                     .expected = {0.656255, -0.341233}}),
      with_wave_weights(two_simple, {.name = "bidirectional_unmerged",
                                     .make = both_ways({.return_sequences = true}, std::nullopt),
                                     .inputs = masked,
                                     .output_shapes = {{2, 3, 1}, {2, 3, 1}},
                                     .expected = {-0.818697, 0, 0.409864, 0, -0.206234, 0},
                                     .expected_mask = mask}),
      with_wave_weights(
          {{2, 1}, {1}},
          {.name = "time_distributed",
           .make = [](DType dtype) { return TimeDistributed(Dense(1, {.dtype = dtype}), {.dtype = dtype}); },
           .inputs = masked,
           .output_shapes = {{2, 3, 1}},
           .expected = {-1.616271, -2.361872, -0.846659, 0.414014, -0.672653, -2.302721},
           .expected_mask = mask}),
      with_wave_weights({{2, 2, 4}, {2, 1, 4}, {4}},
                        {.name = "conv_1d_channels_first",
                         .make = maker<ConvLSTM1D>(
                             {.data_format = "channels_first", .dilation_rate = 2, .return_sequences = true}, 1, 2),
                         .inputs = wave({1, 2, 2, 4}),
                         .output_shapes = {{1, 2, 1, 2}},
                         .expected = {-0.096297, -0.075206, 0.195553, -0.146696}}),
      with_wave_weights(
          {{2, 1, 1, 4}, {2, 1, 1, 4}, {4}},
          {.name = "conv_2d_masked",
           .make = maker<ConvLSTM2D>({.strides = {2, 1}, .padding = "same", .return_state = true}, 1, Sizes{2, 1}),
           .inputs = wave({2, 3, 3, 1, 1}).with_mask(masked.mask()),
           .output_shapes = {{2, 2, 1, 1}, {2, 2, 1, 1}, {2, 2, 1, 1}},
           .expected = {0.226674, 0.276003, 0.052762, 0.242696}}),
      with_wave_weights({{2, 2, 2, 1, 4}, {2, 2, 2, 1, 4}},
                        {.name = "conv_3d",
                         .make = maker<ConvLSTM3D>({.use_bias = false, .go_backwards = true}, 1, 2),
                         .inputs = wave({1, 2, 2, 3, 2, 1}),
                         .output_shapes = {{1, 1, 2, 1, 1}},
                         .expected = {0.054429, -0.106405}}),
  };
}
INSTANTIATE_TEST_SUITE_P(Recurrent, LayerCheck, ::testing::ValuesIn(recurrent_cases()), layer_case_name);

class WrapperTest : public SettingTest {};
CORNU_IN_EVERY_SETTING(WrapperTest);

TEST_P(WrapperTest, TimeDistributedGivesItsLayerEachStepAsABatch) {
  const Ref norm = BatchNormalization({.momentum = 0.5, .epsilon = 1e-12});
  TimeDistributed layer(Sequential{Identity({.activity_regularizer = regularizers::L1({.l1 = 1})}), norm});
  const auto run = jit([&](const Tensor& x) {
    const Tensor y = layer(x, {.training = true});
    return Tensors{y, layer.losses().at(0)};
  });
  const Tensors results = run(floats({2, 2, 1}, {1, 10, 3, 30}));
  EXPECT_TRUE(has_values(results[0], {-1, -1, 1, 1}));
  EXPECT_TRUE(has_values(results[1], {22}));
  // The steps' means are 2 and 20.
  EXPECT_TRUE(has_values(norm->non_trainable_weights()[0], {10.5}));
}

TEST_P(WrapperTest, AStatefulBidirectionalCarriesBothStates) {
  Bidirectional layer(SimpleRNN(1, {.activation = "linear", .use_bias = false, .stateful = true}));
  layer.build_for({1, 2, 1});
  layer.set_weights({floats({1, 1}, {1}), floats({1, 1}, {10}), floats({1, 1}, {1}), floats({1, 1}, {10})});
  const auto run = jit([&]() -> Tensor { return layer(floats({1, 2, 1}, {1, 2})); });
  EXPECT_TRUE(has_values(run(), {12, 21}));
  EXPECT_TRUE(has_values(run(), {1212, 2121}));
  layer.reset_state();
  EXPECT_TRUE(has_values(run(), {12, 21}));
}

TEST(Recurrent, EachKindDrawsItsDropoutInTrainingOnly) {
  for (const auto& [input, state] : {std::pair(0.5, 0.0), std::pair(0.0, 0.5)}) {
    const std::vector<std::pair<Ref<Layer>, Shape>> kinds = {
        {SimpleRNN(4, {.dropout = input, .recurrent_dropout = state}), {8, 3, 2}},
        {GRU(4, {.dropout = input, .recurrent_dropout = state}), {8, 3, 2}},
        {GRU(4, {.dropout = input, .recurrent_dropout = state, .reset_after = false}), {8, 3, 2}},
        {RNN({GRUCell(3), LSTMCell(4, {.dropout = input, .recurrent_dropout = state})}), {8, 3, 2}},
        {ConvLSTM1D(2, 2, {.data_format = "channels_first", .dropout = input, .recurrent_dropout = state}),
         {8, 3, 2, 4}}};
    for (const auto& [layer, shape] : kinds) {
      std::set<std::vector<float>> results;
      for (const bool training : {false, false, true, true}) {
        results.insert(layer(wave(shape), {.training = training}).leaf().to_vector());
      }
      EXPECT_EQ(results.size(), 3U) << layer->describe();
    }
  }
}

TEST(Recurrent, WrappersAreOneLoopEachAndComeBackFromAFile) {
  const ScopedSetting setting({.mode = Mode::Graph});
  Sequential model{Input({kUnknown, 4, 2}), ConvLSTM1D(2, 2, {.return_sequences = true}), TimeDistributed(Flatten()),
                   Bidirectional(GRU(2, {.return_sequences = true})), RNN({GRUCell(2), GRUCell(1)})};
  model.compile({.optimizer = "sgd", .loss = "mse"});
  // How the calls are grouped into kernels depends on whether they are worth sharing among threads.
  const auto calls = [&](int64_t steps) {
    const ProgramStats stats = model.train_program(TensorSpec{{2, steps, 4, 2}}, TensorSpec{{2, 1}})->stats();
    return std::pair(stats.loops, stats.library_calls);
  };
  EXPECT_EQ(calls(1000), calls(100));
  EXPECT_EQ(calls(10000), calls(100));
  EXPECT_TRUE(same_bits(load_model(model_to_bytes(model))(wave({2, 3, 4, 2})), model(wave({2, 3, 4, 2}))));
  EXPECT_EQ(model.get_layer(-1).as<RNN>()->cell()->children()[1].attribute, "cells/gru_cell_1");
}

TEST(Recurrent, ALayerOrACellThatWrappersShareIsStillOneAfterLoading) {
  const Ref dense = Dense(2);
  const Ref cell = GRUCell(2);
  const Tensor x = Input({3, 2});
  const Tensor steps = RNN(cell, {.return_sequences = true})(TimeDistributed(dense)(x));
  Functional model(x, dense(RNN({cell, SimpleRNNCell(2)})(steps)));
  const Ref<Model> loaded = load_model(model_to_bytes(model));
  EXPECT_EQ(loaded->count_params(), model.count_params());
  EXPECT_TRUE(same_bits(loaded(wave({2, 3, 2})), model(wave({2, 3, 2}))));
}

TEST(Recurrent, BesideAnInitialStateOnlyANamedMaskSkipsSteps) {
  GRU layer(2, {.return_sequences = true});
  const Tensor x = wave({2, 3, 2});
  const Tensor mask = bits({2, 3}, "101010");
  const TensorTree state = TensorTree::dict({{"initial_state", ops::zeros({2, 2})}});
  const Tensor riding = layer(x.with_mask(mask), {.tensors = state});
  EXPECT_TRUE(all_close(riding, layer(x)));
  EXPECT_TRUE(same_bits(riding.mask(), mask));
  EXPECT_TRUE(all_close(layer(x, {.mask = mask, .tensors = state}), layer(x.with_mask(mask))));
}

TEST(Recurrent, NameWhatDoesNotFit) {
  const Tensor x = wave({2, 3, 2});
  const std::vector<std::pair<std::function<void()>, std::string>> cases = {
      {[] { GRU(0); }, "GRU: units must be positive"},
      {[] { SimpleRNNCell(1, {.dropout = -1}); }, "SimpleRNNCell: dropout must be"},
      {[] { StackedRNNCells(std::vector<Ref<RNNCell>>()); }, "at least one cell"},
      {[] { ConvLSTM2D(1, 2, {.padding = "causal"}); }, "ConvLSTM2D: padding must be"},
      {[] { ConvLSTM1D(1, {2, 2}); }, "ConvLSTM1D: kernel_size must be a number or a list of 1"},
      {[] { ConvLSTM1D(1, 2, {.strides = 2, .dilation_rate = 2}); }, "can't both be above 1"},
      {[] { ConvLSTM1D(1, 2)(Input({3, kUnknown, 2})); }, "spatial sizes"},
      {[] { Bidirectional(GRU(1), {.merge_mode = "max"}); }, "Bidirectional: merge_mode must be"},
      {[] { Bidirectional(GRU(1), {.backward_layer = GRU(1)}); }, "must differ in go_backwards"},
      {[] { Bidirectional(GRU(1), {.backward_layer = Dense(1)}); }, "backward_layer must be a recurrent layer"},
      {[] { Bidirectional(GRU(1, {.return_state = true}), {.backward_layer = GRU(1, {.go_backwards = true})}); },
       "must agree in return_state"},
      {[&] { Bidirectional(GRU(1))(x, {.tensors = {{"initial_state", wave({2, 1})}}}); }, "2 states for both"},
      {[] { TimeDistributed(Dense(1))(wave({2, 3})); }, "at least 3 axes"},
  };
  for (const auto& [action, message] : cases) EXPECT_TRUE(throws_with(action, {message}));
}

}  // namespace
}  // namespace cornu::testing
