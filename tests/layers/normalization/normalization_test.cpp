#include <cornu/core/jit.h>
#include <cornu/layers/normalization/batch_normalization.h>
#include <cornu/layers/normalization/layer_normalization.h>
#include <cornu/trainer/models/sequential.h>

#include "tests/support/layer_cases.h"

namespace cornu::testing {
namespace {

using namespace layers;

std::vector<LayerCase> batch_normalization_cases() {
  // Along the last axis the means are 2 and 4, and the variances 1 and 16.
  const Tensor x = floats({2, 2}, {1, 0, 3, 8});
  const Tensors weights = {floats({2}, {2, 3}), floats({2}, {10, 20}), floats({2}, {1, -2}), floats({2}, {4, 1})};
  const auto row = [&](std::string name, BatchNormalizationOptions options, const Tensor& input, bool training,
                       std::vector<double> expected, std::vector<double> mask = {}) {
    options.epsilon = 0;
    return LayerCase{.name = std::move(name),
                     .make = maker<BatchNormalization>(options),
                     .inputs = input,
                     .options = {.training = training},
                     .output_shapes = {input.shape()},
                     .trainable_shapes = {{2}, {2}},
                     .non_trainable_shapes = {{2}, {2}},
                     .weights = weights,
                     .expected = std::move(expected),
                     .expected_mask = std::move(mask)};
  };
  const Config none;
  const Config zeros = saved("keras.initializers", "Zeros");
  const Config ones = saved("keras.initializers", "Ones");
  return {
      row("inference", {}, x, false, {10, 26, 12, 50}),
      row("training", {}, x, true, {8, 17, 12, 23}),
      row("axis_1", {.axis = 1}, floats({1, 2, 2}, {1, 3, 0, 8}), true, {8, 12, 17, 23}),
      row("masked", {}, floats({1, 3, 2}, {1, 0, 7, 12, 3, 8}).with_mask(bits({1, 3}, "101")), true,
          {8, 17, 20, 26, 12, 23}, {1, 0, 1}),
      {.name = "bare_images",
       .make = maker<BatchNormalization>({.center = false, .scale = false}),
       .inputs = wave({3, 2, 3, 5}),
       .options = {.training = true},
       .output_shapes = {{3, 2, 3, 5}},
       .non_trainable_shapes = {{5}, {5}},
       .config = Config::dict({{"axis", -1},
                               {"momentum", 0.99},
                               {"epsilon", 0.001},
                               {"center", false},
                               {"scale", false},
                               {"beta_initializer", zeros},
                               {"gamma_initializer", ones},
                               {"moving_mean_initializer", zeros},
                               {"moving_variance_initializer", ones},
                               {"beta_regularizer", none},
                               {"gamma_regularizer", none},
                               {"beta_constraint", none},
                               {"gamma_constraint", none},
                               {"synchronized", false},
                               {"renorm", false},
                               {"renorm_clipping", none},
                               {"renorm_momentum", 0.99}})},
  };
}
INSTANTIATE_TEST_SUITE_P(Batch, LayerCheck, ::testing::ValuesIn(batch_normalization_cases()), layer_case_name);

std::vector<LayerCase> layer_normalization_cases() {
  return {
      {.name = "last_axis",
       .make = maker<LayerNormalization>({.epsilon = 3}),
       .inputs = floats({2, 2}, {1, 3, 7, 7}).with_mask(bits({2}, "10")),
       .output_shapes = {{2, 2}},
       .trainable_shapes = {{2}, {2}},
       .weights = {floats({2}, {2, 4}), floats({2}, {10, 20})},
       .expected = {9, 22, 10, 20},
       .expected_mask = {1, 0}},
      {.name = "bare_axis_1",
       .make = maker<LayerNormalization>({.axis = 1, .epsilon = 0, .center = false, .scale = false}),
       .inputs = floats({1, 2, 2}, {1, 8, 3, 0}),
       .output_shapes = {{1, 2, 2}},
       .expected = {-1, 1, 1, -1}},
      {.name = "rms_scaling",
       .make = maker<LayerNormalization>({.epsilon = 3, .rms_scaling = true}),
       .inputs = floats({1, 2}, {1, 3}),
       .output_shapes = {{1, 2}},
       .trainable_shapes = {{2}},
       .weights = {floats({2}, {2, 4})},
       .expected = {1, 6}},
      // From Keras.
      with_wave_weights({{2, 3}, {2, 3}}, {.name = "axes_of_both_signs",
                                           .make = maker<LayerNormalization>({.axis = {1, -1}, .epsilon = 0.1}),
                                           .inputs = wave({2, 3, 2}),
                                           .output_shapes = {{2, 3, 2}},
                                           .expected = {-0.605399, -1.150847, -1.090444, 0.152886, 0.912028, -0.143468,
                                                        -0.511843, 0.226003, 0.389363, 0.424032, 1.168359, 2.040173}}),
  };
}
INSTANTIATE_TEST_SUITE_P(Layer, LayerCheck, ::testing::ValuesIn(layer_normalization_cases()), layer_case_name);

class BatchNormalizationTest : public SettingTest {};
CORNU_IN_EVERY_SETTING(BatchNormalizationTest);

Tensor in_training(BatchNormalization& layer, const Tensor& input) {
  return jit([&](const Tensor& x) -> Tensor { return layer(x, {.training = true}); })(input);
}

TEST_P(BatchNormalizationTest, FreezingStopsTheMovingStatisticsAndUsesThem) {
  const Ref layer = BatchNormalization({.momentum = 0.5, .epsilon = 0});
  Sequential model{Input({1}), layer};
  model.compile({.optimizer = "sgd", .loss = "mse"});
  // The batch has mean 4 and variance 9, and meets its targets once normalized.
  const Tensor x = floats({2, 1}, {1, 7});
  const Tensor y = floats({2, 1}, {-1, 1});
  EXPECT_NEAR(model.train_on_batch(x, y)["loss"], 0, 1e-6);
  EXPECT_TRUE(has_values(layer->moving_mean(), {2}));
  EXPECT_TRUE(has_values(layer->moving_variance(), {5}));

  layer->set_trainable(false);
  EXPECT_TRUE(has_values(in_training(*layer, x), {-1 / std::sqrt(5), std::sqrt(5)}));
  const CapturedLog quiet;
  EXPECT_NEAR(model.train_on_batch(x, y)["loss"], 0.6 * std::pow(std::sqrt(5) - 1, 2), 1e-5);
  EXPECT_TRUE(has_values(layer->moving_mean(), {2}));
  EXPECT_TRUE(has_values(layer->moving_variance(), {5}));
}

TEST_P(BatchNormalizationTest, ALastBatchOfOneRowTrains) {
  const Ref layer = BatchNormalization({.momentum = 0.5});
  Sequential model{Input({1}), layer};
  model.compile({.optimizer = "sgd", .loss = "mse"});
  model.fit(floats({3, 1}, {1, 7, 10}), floats({3, 1}, {0, 0, 1}), {.batch_size = 2, .verbose = 0, .shuffle = false});
  EXPECT_TRUE(has_values(layer->moving_mean(), {6}));
  EXPECT_TRUE(has_values(layer->moving_variance(), {2.5}));
  // The lone row is normalized to 0, so its error of -1 moves beta by 2 times the rate.
  EXPECT_TRUE(has_values(layer->beta(), {0.02}));
}

TEST_P(BatchNormalizationTest, MaskedStepsDoNotCountEvenIfAllAre) {
  BatchNormalization layer({.momentum = 0, .epsilon = 1});
  in_training(layer, floats({1, 3, 1}, {1, NAN, 7}).with_mask(bits({1, 3}, "101")));
  EXPECT_TRUE(has_values(layer.moving_mean(), {4}));
  EXPECT_TRUE(has_values(layer.moving_variance(), {9}));
  EXPECT_TRUE(has_values(in_training(layer, floats({1, 2, 1}, {2, 3}).with_mask(bits({1, 2}, "00"))), {2, 3}));
}

TEST_P(BatchNormalizationTest, RenormalizesAsKerasDoes) {
  const Ref<Layer> original =
      BatchNormalization({.momentum = 0.5,
                          .renorm = true,
                          .renorm_clipping = RenormClipping{.rmax = 1.5, .rmin = 0.9, .dmax = 0.1},
                          .renorm_momentum = 0.75});
  const auto layer = read_config<Ref<Layer>>(write_config(original)).as<BatchNormalization>();
  EXPECT_TRUE(
      has_values(in_training(*layer, wave({3, 2})), {-0.865368, 0.539889, 1.296009, 0.912303, -0.130642, -1.152192}));
  const std::vector<std::vector<double>> expected = {{1, 1},
                                                     {0, 0},
                                                     {0.220073, 0.192774},
                                                     {0.496266, 0.583636},
                                                     {0.705171, 0.764615},
                                                     {0.110036, 0.096387},
                                                     {0.852586, 0.882308}};
  const Tensors weights = layer->get_weights();
  ASSERT_EQ(weights.size(), expected.size());
  for (size_t i = 0; i < weights.size(); ++i) EXPECT_TRUE(has_values(weights[i], expected[i])) << i;
}

TEST(Normalization, NamesWhatDoesNotFit) {
  EXPECT_TRUE(throws_with([] { BatchNormalization({.momentum = 2}); }, {"momentum", "2"}));
  EXPECT_TRUE(
      throws_with([] { BatchNormalization({.renorm_clipping = RenormClipping{.rmax = 1, .rmin = 2}}); }, {"rmin"}));
  EXPECT_TRUE(throws_with([] { BatchNormalization()(Input({kUnknown})); }, {"must be known", "(None, None)"}));
  EXPECT_TRUE(throws_with([] { BatchNormalization({.axis = 2})(Input({3})); }, {"BatchNormalization", "2"}));
  EXPECT_TRUE(throws_with([] { LayerNormalization({.axis = {}}); }, {"at least one axis"}));
  EXPECT_TRUE(throws_with([] { LayerNormalization()(Input({kUnknown})); }, {"must be known"}));
}

}  // namespace
}  // namespace cornu::testing
