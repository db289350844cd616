// The layers that disturb or penalize their input, and those of keras.applications.

#include <cornu/core/ops/ops.h>
#include <cornu/core/random/random.h>
#include <cornu/layers/applications.h>
#include <cornu/layers/regularization/activity_regularization.h>
#include <cornu/layers/regularization/dropout.h>

#include "tests/support/layer_cases.h"

#include <algorithm>

namespace cornu::testing {
namespace {

using namespace layers;

std::vector<LayerCase> noise_cases() {
  const auto row = [](const std::string& name, const std::function<Ref<Layer>(DType)>& make, const Shape& shape,
                      const Config& config = {}) {
    return LayerCase{.name = name,
                     .make = make,
                     .inputs = wave(shape).with_mask(bits({1, 2}, "10")),
                     .options = {.training = true},
                     .output_shapes = {shape},
                     .expected_mask = {1, 0},
                     .config = config,
                     .check_gradients = false};
  };
  LayerCase depth = row("stochastic_depth", maker<applications::StochasticDepth>({}, 0.5), {1, 2},
                        Config::dict({{"drop_path_rate", 0.5}}));
  depth.inputs = wave({1, 2});
  depth.expected_mask = {};
  return {
      row("gaussian_noise", maker<GaussianNoise, SeedOptions>({.seed = 1}, 0.5), {1, 2, 3},
          Config::dict({{"stddev", 0.5}, {"seed", 1}})),
      row("gaussian_dropout", maker<GaussianDropout, SeedOptions>({}, 0.5), {1, 2, 3},
          Config::dict({{"rate", 0.5}, {"seed", {}}})),
      row("alpha_dropout", maker<AlphaDropout, DropoutOptions>({.noise_shape = Shape{kUnknown, 1, 3}}, 0.5), {1, 2, 3},
          Config::dict({{"rate", 0.5}, {"seed", {}}, {"noise_shape", Config::list({{}, 1, 3})}})),
      row("spatial_1d", maker<SpatialDropout1D>({}, 0.5), {1, 2, 4}),
      row("spatial_2d", maker<SpatialDropout2D>({}, 0.5), {1, 2, 2, 4}),
      row("spatial_3d", maker<SpatialDropout3D>({}, 0.5), {1, 2, 1, 2, 4}),
      row("activity", maker<ActivityRegularization>({.l1 = 0.5}), {1, 2, 3}, Config::dict({{"l1", 0.5}, {"l2", 0}})),
      depth,
      {.name = "layer_scale",
       .make = maker<applications::LayerScale>({}, 0.5, 2),
       .inputs = from_one({1, 2}),
       .output_shapes = {{1, 2}},
       .trainable_shapes = {{2}},
       .expected = {0.5, 1},
       .config = Config::dict({{"init_values", 0.5}, {"projection_dim", 2}})},
      {.name = "custom_scale",
       .make = maker<applications::CustomScaleLayer>({}, 0.5),
       .inputs = {from_one({1, 2}), floats({1, 2}, {10, 20})},
       .output_shapes = {{1, 2}},
       .expected = {6, 12},
       .config = Config::dict({{"scale", 0.5}})},
  };
}
INSTANTIATE_TEST_SUITE_P(Noise, LayerCheck, ::testing::ValuesIn(noise_cases()), layer_case_name);

TEST(Noise, HasItsMeanAndVarianceAndRepeatsWithItsSeed) {
  const Tensor twos = ops::full({10000, 2, 2, 2}, 2);
  const Tensor standard = random::normal(twos.shape(), 0, 1, DType::Float32, 5);
  struct Row {
    std::function<Ref<Layer>()> make;
    Tensor input;
    double mean;
    double variance;
    /// The axes along which elements share their fate.
    Ints shared;
  };
  const std::vector<Row> table{
      {[] { return GaussianNoise(0.5, {.seed = 1}); }, twos, 2, 0.25, {}},
      {[] { return GaussianDropout(0.2, {.seed = 1}); }, twos, 2, 1, {}},
      {[] { return AlphaDropout(0.3, {.seed = 1}); }, standard, 0, 1, {}},
      {[] { return SpatialDropout2D(0.2, {.seed = 1}); }, twos, 2, 1, {1, 2}},
      {[] { return SpatialDropout2D(0.2, {.data_format = "channels_first", .seed = 1}); }, twos, 2, 1, {2, 3}},
      {[] {
         set_random_seed(1);
         return applications::StochasticDepth(0.2);
       },
       twos,
       2,
       1,
       {1, 2, 3}},
  };
  for (const Row& row : table) {
    const Ref<Layer> layer = row.make();
    SCOPED_TRACE(layer->describe());
    const Tensor y = layer(row.input, {.training = true});
    EXPECT_NEAR(ops::mean(y).item(), row.mean, 0.04);
    EXPECT_NEAR(ops::var(y).item() / row.variance, 1, 0.06);
    for (int64_t axis = 0; axis < 4; ++axis) {
      const bool alike = ops::all(ops::equal(y, ops::flip(y, axis))).item<bool>();
      EXPECT_EQ(alike, std::ranges::count(row.shared, axis) == 1) << axis;
    }
    EXPECT_TRUE(same_bits(row.make()(row.input, {.training = true}), y));
    EXPECT_FALSE(same_bits(layer(row.input, {.training = true}), y));
    EXPECT_TRUE(same_bits(layer(row.input), row.input));
  }
}

TEST(Noise, PenalizesBySampleAndSavesWhatKerasReads) {
  ActivityRegularization layer({.l1 = 1, .l2 = 10});
  layer(floats({2, 1}, {-1, 3}));
  EXPECT_TRUE(has_values(layer.losses().at(0), {(4 + 100) / 2.0}));
  EXPECT_EQ(SpatialDropout1D(0.5).get_config().keys(), (std::vector<std::string>{"name", "dtype", "rate", "seed"}));
  EXPECT_EQ(write_config(Ref<Layer>(applications::LayerScale(1, 1)))["module"], "keras.src.applications.convnext");
  expect_refusals({
      {[] { GaussianNoise(-1); }, {"GaussianNoise: stddev must be from 0 to 1"}},
      {[] { AlphaDropout(1); }, {"AlphaDropout: rate must be", "less than 1"}},
      {[] { SpatialDropout3D(0.5)(wave({2, 2, 2})); }, {"SpatialDropout3D", "5 axes"}},
      {[] { ActivityRegularization({.activity_regularizer = "l2"}); }, {"give l1 and l2"}},
  });
}

}  // namespace
}  // namespace cornu::testing
