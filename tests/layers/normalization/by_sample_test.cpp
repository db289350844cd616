// The normalizations that use no statistics of the batch, but for LayerNormalization.

#include <cornu/core/jit.h>
#include <cornu/core/ops/ops.h>
#include <cornu/layers/core/dense.h>
#include <cornu/layers/core/input.h>
#include <cornu/layers/normalization/group_normalization.h>
#include <cornu/layers/normalization/rms_normalization.h>
#include <cornu/layers/normalization/spectral_normalization.h>

#include "tests/support/layer_cases.h"

namespace cornu::testing {
namespace {

using namespace layers;

std::vector<LayerCase> by_sample_cases() {
  const auto spectral = [](DType dtype) {
    return SpectralNormalization(Dense(2, {.dtype = dtype}), {.power_iterations = 3, .dtype = dtype});
  };
  // The singular values are 4 and 2, and the vector that the iteration starts from is already right.
  const Tensors dense = {floats({2, 2}, {0, 2, 4, 0}), floats({1, 2}, {1, 0}), floats({2}, {10, 20})};
  const auto spectral_row = [&](const std::string& name, bool training, const std::vector<double>& expected) {
    return LayerCase{.name = name,
                     .make = spectral,
                     .inputs = floats({1, 2}, {1, 2}),
                     .options = {.training = training},
                     .output_shapes = {{1, 2}},
                     .trainable_shapes = {{2, 2}, {2}},
                     .non_trainable_shapes = {{1, 2}},
                     .weights = dense,
                     .expected = expected,
                     .check_gradients = !training};
  };
  return {
      // The groups have the means 2 and 10, and the deviations 1 and 4.
      {.name = "groups",
       .make = maker<GroupNormalization>({.groups = 2, .epsilon = 0}),
       .inputs = floats({1, 2, 4}, {1, 1, 6, 14, 3, 3, 14, 6}).with_mask(bits({1, 2}, "10")),
       .output_shapes = {{1, 2, 4}},
       .trainable_shapes = {{4}, {4}},
       .weights = {from_one({4}), floats({4}, {0, 0, 0, 10})},
       .expected = {-1, -2, -3, 14, 1, 2, 3, 6},
       .expected_mask = {1, 0}},
      plain_case("instances_first",
                 maker<GroupNormalization>({.groups = -1, .axis = 1, .epsilon = 3, .center = false, .scale = false}),
                 floats({1, 2, 1, 2}, {1, 3, 9, 7}), {1, 2, 1, 2}, {-0.5, 0.5, 0.5, -0.5}),
      {.name = "rms",
       .make = maker<RMSNormalization>({.epsilon = 11}),
       .inputs = floats({1, 2}, {1, 7}),
       .output_shapes = {{1, 2}},
       .trainable_shapes = {{2}},
       .weights = {floats({2}, {3, 6})},
       .expected = {0.5, 7},
       .config = Config::dict({{"axis", Config::list({-1})}, {"epsilon", 11}})},
      plain_case("unit", maker<UnitNormalization>({.axis = {1, 2}}), floats({1, 2, 2}, {1, 2, -2, 4}), {1, 2, 2},
                 {0.2, 0.4, -0.4, 0.8}, Config::dict({{"axis", Config::list({1, 2})}})),
      spectral_row("spectral_inference", false, {18, 22}),
      spectral_row("spectral_training", true, {12, 20.5}),
  };
}
INSTANTIATE_TEST_SUITE_P(BySample, LayerCheck, ::testing::ValuesIn(by_sample_cases()), layer_case_name);

TEST(SpectralNormalization, KeepsTheKernelThatItScaledAndLeavesZerosAlone) {
  Ref dense = Dense(2, {.use_bias = false});
  SpectralNormalization layer(dense, {.power_iterations = 30});
  layer.build_for({kUnknown, 2});
  const auto step = jit([&](const Tensor& x) -> Tensor { return layer(x, {.training = true}); });
  // The singular values are 3 and 1.
  dense->kernel().assign(floats({2, 2}, {2, 1, 1, 2}));
  step(wave({1, 2}));
  EXPECT_TRUE(has_values(dense->kernel(), {2.0 / 3, 1.0 / 3, 1.0 / 3, 2.0 / 3}));
  dense->kernel().assign(ops::zeros({2, 2}));
  EXPECT_TRUE(has_values(step(wave({1, 2})), {0, 0}));
  // A weights file has the kernel under the wrapper too.
  ASSERT_EQ(layer.own_weights().size(), 2U);
  EXPECT_EQ(layer.own_weights().front(), dense->kernel());
  EXPECT_TRUE(has_values(ops::abs(layer.own_weights().back()), {std::sqrt(0.5), std::sqrt(0.5)}));
}

TEST(NormalizationBySample, NamesWhatDoesNotFit) {
  expect_refusals({
      {[] { GroupNormalization({.groups = 0}); }, {"GroupNormalization: groups must be positive or -1"}},
      {[] { GroupNormalization({.groups = 4})(Input({6})); }, {"multiple of groups", "(None, 6)"}},
      {[] { GroupNormalization({.axis = 0})(Input({6})); }, {"batch axis"}},
      {[] { RMSNormalization({.axis = 1})(Input({2, 3})); }, {"RMSNormalization", "last axes"}},
      {[] { UnitNormalization({.axis = std::nullopt}); }, {"UnitNormalization: axis must name"}},
      {[] { SpectralNormalization(Dense(1), {.power_iterations = 0}); }, {"power_iterations must be positive"}},
      {[] { SpectralNormalization(Ref<Layer>(UnitNormalization()), {})(Input({2})); }, {"no weight named \"kernel\""}},
  });
}

}  // namespace
}  // namespace cornu::testing
