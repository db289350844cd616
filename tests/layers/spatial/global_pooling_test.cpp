#include <cornu/layers/pooling/global_pooling.h>

#include "tests/support/layer_cases.h"

namespace cornu::testing {
namespace {

using namespace layers;

std::vector<LayerCase> global_pooling_cases() {
  const auto values = [](const Shape& shape) { return floats(shape, {1, 2, 3, 8, 5, 6, -1, 4}); };
  const auto row = [](const std::string& name, const auto& make, const Tensor& x, const Shape& shape,
                      const std::vector<double>& expected) {
    return LayerCase{.name = name, .make = make, .inputs = x, .output_shapes = {shape}, .expected = expected};
  };
  const GlobalPoolingOptions first{.data_format = "channels_first", .keepdims = true};
  LayerCase plain = row("average_1d", maker<GlobalAveragePooling1D>(), values({2, 2, 2}), {2, 2}, {2, 5, 2, 5});
  plain.config = Config::dict({{"data_format", "channels_last"}, {"keepdims", false}});
  return {
      plain,
      row("average_2d", maker<GlobalAveragePooling2D>(), values({1, 2, 2, 2}), {1, 2}, {2, 5}),
      row("average_3d_first", maker<GlobalAveragePooling3D>(first), values({1, 2, 2, 1, 2}), {1, 2, 1, 1, 1},
          {3.5, 3.5}),
      row("max_1d", maker<GlobalMaxPooling1D>(), values({2, 2, 2}), {2, 2}, {3, 8, 5, 6}),
      row("max_2d_first", maker<GlobalMaxPooling2D>(first), values({1, 2, 2, 2}), {1, 2, 1, 1}, {8, 6}),
      row("max_3d", maker<GlobalMaxPooling3D>(), values({1, 2, 1, 2, 2}), {1, 2}, {5, 8}),
      row("fully_masked_row_is_zero", maker<GlobalAveragePooling1D>(),
          values({2, 4, 1}).with_mask(bits({2, 4}, "11010000")), {2, 1}, {11.0 / 3, 0}),
      row("masked_first", maker<GlobalAveragePooling1D>(first), values({1, 2, 4}).with_mask(bits({1, 4}, "0101")),
          {1, 2, 1}, {5, 5}),
  };
}
INSTANTIATE_TEST_SUITE_P(GlobalPooling, LayerCheck, ::testing::ValuesIn(global_pooling_cases()), layer_case_name);

TEST(GlobalPooling, NamesWhatDoesNotFit) {
  EXPECT_TRUE(throws_with([] { GlobalMaxPooling2D({.data_format = "nchw"}); }, {"GlobalMaxPooling2D", "nchw"}));
  EXPECT_TRUE(throws_with([] { GlobalAveragePooling2D()(wave({2, 3, 4})); }, {"GlobalAveragePooling2D", "(2, 3, 4)"}));
}

TEST(GlobalPooling, MaxWarnsThatItIgnoresAMask) {
  const CapturedLog log;
  GlobalMaxPooling1D()(wave({1, 2, 1}).with_mask(bits({1, 2}, "10")));
  EXPECT_EQ(log.warnings.size(), 1U);
}

}  // namespace
}  // namespace cornu::testing
