#include <cornu/layers/core/input.h>
#include <cornu/layers/pooling/adaptive_pooling.h>
#include <cornu/layers/pooling/pooling.h>

#include "tests/support/layer_cases.h"

namespace cornu::testing {
namespace {

using namespace layers;

std::vector<LayerCase> pooling_cases() {
  const DataFormatOptions first{.data_format = "channels_first"};
  const DataFormatOptions last;
  // Three windows over these are [0, 2), [1, 4) and [3, 5).
  const Tensor five = floats({1, 5, 1}, {1, 5, 3, 7, 2});
  return {
      plain_case("average_1d_same", maker<AveragePooling1D, PoolingOptions>({.strides = 2, .padding = "same"}, 3), five,
                 {1, 3, 1}, {3, 5, 4.5},
                 Config::dict({{"pool_size", Config::list({3})},
                               {"strides", Config::list({2})},
                               {"padding", "same"},
                               {"data_format", "channels_last"}})),
      plain_case("average_2d", maker<AveragePooling2D, PoolingOptions>({}, 2), from_one({1, 2, 5, 1}), {1, 1, 2, 1},
                 {4, 6}),
      plain_case("average_3d_first", maker<AveragePooling3D, PoolingOptions>({.data_format = "channels_first"}, 2),
                 from_one({1, 2, 2, 2, 2}), {1, 2, 1, 1, 1}, {4.5, 12.5}),
      plain_case("adaptive_average_1d", maker<AdaptiveAveragePooling1D>(last, 3), five, {1, 3, 1}, {3, 5, 4.5},
                 Config::dict({{"output_size", Config::list({3})}, {"data_format", "channels_last"}})),
      plain_case("adaptive_average_2d_first", maker<AdaptiveAveragePooling2D>(first, Ints{1, 2}),
                 from_one({1, 1, 2, 3}), {1, 1, 1, 2}, {3, 4}),
      plain_case("adaptive_average_3d", maker<AdaptiveAveragePooling3D>(last, 1), from_one({1, 2, 1, 2, 2}),
                 {1, 1, 1, 1, 2}, {4, 5}),
      plain_case("adaptive_max_1d", maker<AdaptiveMaxPooling1D>(last, 3), five, {1, 3, 1}, {5, 7, 7}),
      plain_case("adaptive_max_2d_enlarges", maker<AdaptiveMaxPooling2D>(last, Ints{1, 3}),
                 floats({1, 2, 2, 1}, {4, 1, 2, 3}), {1, 1, 3, 1}, {4, 4, 3}),
      plain_case("adaptive_max_3d_first", maker<AdaptiveMaxPooling3D>(first, Ints{1, 1, 2}), from_one({1, 1, 2, 1, 3}),
                 {1, 1, 1, 1, 2}, {5, 6}),
  };
}
INSTANTIATE_TEST_SUITE_P(Pooling, LayerCheck, ::testing::ValuesIn(pooling_cases()), layer_case_name);

TEST(AdaptivePooling, KnowsItsOutputSizeWhateverTheInputs) {
  EXPECT_EQ(AdaptiveMaxPooling2D({7, 2})(Input({kUnknown, kUnknown, 3})).leaf().shape(), Shape({kUnknown, 7, 2, 3}));
  expect_refusals({
      {[] { AdaptiveAveragePooling2D({1, 2, 3}); }, {"AdaptiveAveragePooling2D: output_size", "list of 2"}},
      {[] { AveragePooling3D(2, {.padding = "full"}); }, {"AveragePooling3D: padding", "full"}},
  });
}

}  // namespace
}  // namespace cornu::testing
