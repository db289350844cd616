#include <cornu/layers/core/input.h>
#include <cornu/layers/reshaping/border.h>
#include <cornu/layers/reshaping/up_sampling.h>

#include "tests/support/layer_cases.h"

namespace cornu::testing {
namespace {

using namespace layers;

std::vector<LayerCase> border_cases() {
  const DataFormatOptions first{.data_format = "channels_first"};
  const auto pairs = [](const std::vector<Ints>& values) { return write_config(values); };
  return {
      plain_case("pad_1d_first", maker<ZeroPadding1D>(first, Margins{2, 1}), from_one({1, 2, 1}), {1, 2, 4},
                 {0, 0, 1, 0, 0, 0, 2, 0},
                 Config::dict({{"padding", Config::list({2, 1})}, {"data_format", "channels_first"}})),
      plain_case("pad_2d", maker<ZeroPadding2D>({}, Margins{{1, 0}, 1}), from_one({1, 1, 1, 1}), {1, 2, 3, 1},
                 {0, 0, 0, 0, 1, 0},
                 Config::dict({{"padding", pairs({{1, 0}, {1, 1}})}, {"data_format", "channels_last"}})),
      plain_case("pad_3d", maker<ZeroPadding3D>({}, Margins{0, 1, 0}), from_one({1, 1, 1, 1, 2}), {1, 1, 3, 1, 2},
                 {0, 0, 1, 2, 0, 0}),
      plain_case("crop_1d", maker<Cropping1D>({}, 1), from_one({1, 3, 2}), {1, 1, 2}, {3, 4},
                 Config::dict({{"cropping", Config::list({1, 1})}})),
      plain_case("crop_2d_first", maker<Cropping2D>(first, Margins{{1, 0}, {0, 2}}), from_one({1, 2, 2, 3}),
                 {1, 2, 1, 1}, {4, 10}),
      plain_case("crop_3d", maker<Cropping3D>({}, 1), from_one({1, 3, 3, 3, 1}), {1, 1, 1, 1, 1}, {14}),
      plain_case("up_1d", maker<UpSampling1D>({}, 2), from_one({1, 2, 2}), {1, 4, 2}, {1, 2, 1, 2, 3, 4, 3, 4},
                 Config::dict({{"size", 2}})),
      plain_case("up_2d", maker<UpSampling2D>({}, 2), from_one({1, 1, 2, 1}), {1, 2, 4, 1}, {1, 1, 2, 2, 1, 1, 2, 2},
                 Config::dict(
                     {{"size", Config::list({2, 2})}, {"data_format", "channels_last"}, {"interpolation", "nearest"}})),
      plain_case("up_2d_bilinear_first",
                 maker<UpSampling2D>({.data_format = "channels_first", .interpolation = "bilinear"}, Ints{1, 2}),
                 from_one({1, 1, 1, 2}), {1, 1, 1, 4}, {1, 1.25, 1.75, 2}),
      plain_case("up_3d_first", maker<UpSampling3D>(first, Ints{2, 1, 1}), from_one({1, 2, 1, 1, 2}), {1, 2, 2, 1, 2},
                 {1, 2, 1, 2, 3, 4, 3, 4}),
  };
}
INSTANTIATE_TEST_SUITE_P(Border, LayerCheck, ::testing::ValuesIn(border_cases()), layer_case_name);

TEST(Border, TakesKerassDefaultsAndNamesWhatDoesNotFit) {
  const Tensor images = Input({kUnknown, 4, 1});
  EXPECT_EQ(ZeroPadding2D()(images).leaf().shape(), Shape({kUnknown, kUnknown, 6, 1}));
  EXPECT_EQ(Cropping2D()(images).leaf().shape(), images.shape());
  EXPECT_EQ(Cropping2D({{1, 1}, {0, 0}})(images).leaf().shape(), images.shape());
  expect_refusals({
      {[] { ZeroPadding2D({1, 2, 3}); }, {"ZeroPadding2D: padding must be", "[1, 2, 3]"}},
      {[] { ZeroPadding1D({1, -1}); }, {"ZeroPadding1D: padding must be 0 or more"}},
      {[] { Cropping3D(1, {.data_format = "ncdhw"}); }, {"Cropping3D: data_format", "ncdhw"}},
      {[] { Cropping1D({2, 1})(Input({3, 1})); }, {"Cropping1D", "leaves nothing of axis 1", "(None, 3, 1)"}},
      {[] { UpSampling2D(2, {.interpolation = "area"}); }, {"UpSampling2D: interpolation", "area"}},
      {[] { UpSampling1D(0); }, {"UpSampling1D: size must be positive"}},
  });
}

}  // namespace
}  // namespace cornu::testing
