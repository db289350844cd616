#include <cornu/core/ops/ops.h>
#include <cornu/layers/preprocessing/random_color.h>
#include <cornu/layers/preprocessing/random_geometry.h>
#include <cornu/layers/preprocessing/resizing.h>

#include "tests/support/layer_cases.h"

#include <set>

namespace cornu::testing {
namespace {

using namespace layers;

/// The row of a layer that draws afresh on each call.
LayerCase drawing(LayerCase row) {
  row.check_gradients = false;
  return row;
}

std::vector<LayerCase> image_cases() {
  const std::string first = "channels_first";
  const Tensor square = from_one({1, 3, 3, 1});
  const Tensor row = floats({1, 1, 4, 1}, {10, 20, 40, 50});
  const auto exactly = [](double factor) { return Numbers{factor, factor}; };
  const auto warp_config = [](Config config) {
    config.set("fill_mode", "reflect");
    config.set("interpolation", "bilinear");
    config.set("seed", {});
    config.set("fill_value", 0);
    config.set("data_format", "channels_last");
    return config;
  };
  return {
      plain_case("resizing", maker<Resizing, ResizingOptions>({}, 1, 2), row, {1, 1, 2, 1}, {15, 45},
                 Config::dict({{"height", 1},
                               {"width", 2},
                               {"interpolation", "bilinear"},
                               {"crop_to_aspect_ratio", false},
                               {"pad_to_aspect_ratio", false},
                               {"fill_mode", "constant"},
                               {"fill_value", 0},
                               {"antialias", false},
                               {"data_format", "channels_last"}})),
      plain_case(
          "resizing_padded_first",
          maker<Resizing, ResizingOptions>({.pad_to_aspect_ratio = true, .fill_value = 7, .data_format = first}, 1, 3),
          from_one({1, 2, 1, 1}), {1, 2, 1, 3}, {7, 1, 7, 7, 2, 7}),
      plain_case("center_crop", maker<CenterCrop, DataFormatOptions>({}, 1, 2), square, {1, 1, 2, 1}, {4, 5},
                 Config::dict({{"height", 1}, {"width", 2}, {"data_format", "channels_last"}})),
      plain_case("center_crop_of_too_little", maker<CenterCrop, DataFormatOptions>({}, 2, 4), row, {1, 2, 4, 1},
                 {20, 25, 35, 40, 20, 25, 35, 40}),
      drawing(plain_case("crop", maker<RandomCrop, RandomCropOptions>({.seed = 1}, 2, 1), square, {1, 2, 1, 1}, {},
                         Config::dict({{"height", 2}, {"width", 1}, {"seed", 1}, {"data_format", "channels_last"}}))),
      drawing(plain_case("flip", maker<RandomFlip, RandomFlipOptions>({}, "vertical"), wave({6, 2, 2, 1}), {6, 2, 2, 1},
                         {}, Config::dict({{"mode", "vertical"}, {"seed", {}}, {"data_format", "channels_last"}}))),
      plain_case("translation", maker<RandomTranslation, WarpOptions>({}, Numbers(0.0), exactly(0.375)), row,
                 {1, 1, 4, 1}, {15, 10, 15, 30},
                 warp_config(Config::dict({{"height_factor", 0}, {"width_factor", Config::list({0.375, 0.375})}}))),
      plain_case("translation_filled_first",
                 maker<RandomTranslation, WarpOptions>(
                     {.fill_mode = "constant", .fill_value = -1, .data_format = first}, exactly(0.5), Numbers(0.0)),
                 from_one({1, 1, 2, 2}), {1, 1, 2, 2}, {-1, -1, 1, 2}),
      plain_case("rotation", maker<RandomRotation, WarpOptions>({}, exactly(0.25)), square, {1, 3, 3, 1},
                 {3, 6, 9, 2, 5, 8, 1, 4, 7}, warp_config(Config::dict({{"factor", Config::list({0.25, 0.25})}}))),
      plain_case("zoom", maker<RandomZoom, RandomZoomOptions>({}, exactly(-0.5)), square, {1, 3, 3, 1},
                 {3, 3.5, 4, 4.5, 5, 5.5, 6, 6.5, 7},
                 warp_config(Config::dict({{"height_factor", Config::list({-0.5, -0.5})}, {"width_factor", {}}}))),
      plain_case("zoom_out_sideways",
                 maker<RandomZoom, RandomZoomOptions>({.width_factor = exactly(1), .fill_mode = "wrap"}, Numbers(0.0)),
                 square, {1, 3, 3, 1}, {3, 2, 1, 6, 5, 4, 9, 8, 7}),
      plain_case("brightness", maker<RandomBrightness, RandomColorOptions>({.value_range = {20, 60}}, exactly(0.375)),
                 row, {1, 1, 4, 1}, {25, 35, 55, 60},
                 Config::dict({{"factor", Config::list({0.375, 0.375})},
                               {"value_range", Config::list({20, 60})},
                               {"seed", {}},
                               {"data_format", "channels_last"}})),
      drawing(plain_case("contrast", maker<RandomContrast, RandomColorOptions>({}, Numbers(0.5)), row, {1, 1, 4, 1}, {},
                         Config::dict({{"factor", Config::list({0, 0.5})},
                                       {"value_range", Config::list({0, 255})},
                                       {"seed", {}},
                                       {"data_format", "channels_last"}}))),
  };
}
INSTANTIATE_TEST_SUITE_P(Images, LayerCheck, ::testing::ValuesIn(image_cases()), layer_case_name);

TEST(Augmentation, DrawsEvenlyFromItsRangeAndRepeatsWithItsSeed) {
  // A plane that rises by 1 a row and 10 a column, so that a pixel near the middle tells where it was read.
  const Tensor plane = ops::reshape(ops::arange(5.0), {5, 1, 1}) + ops::reshape(ops::arange(5.0) * 10, {5, 1});
  const Tensor images = ops::broadcast_to(plane, {4000, 5, 5, 1});
  struct Row {
    std::function<Ref<Layer>()> make;
    /// What was drawn, from the pixel right of the middle, which was 32.
    std::function<Tensor(const Tensor&)> drawn;
    double low;
    double high;
  };
  const std::vector<Row> table{
      {[] { return RandomTranslation(0.2, 0.0, {.seed = 1}); }, [](const Tensor& y) { return (32 - y) / 5; }, -0.2,
       0.2},
      {[] { return RandomTranslation(0.0, {0.3, -0.1}, {.seed = 1}); }, [](const Tensor& y) { return (32 - y) / 50; },
       -0.1, 0.3},
      {[] { return RandomZoom(0.5, {.seed = 1}); }, [](const Tensor& y) { return (y - 32) / 10; }, -0.5, 0.5},
      {[] { return RandomBrightness(0.1, {.seed = 1}); }, [](const Tensor& y) { return (y - 32) / 255; }, -0.1, 0.1},
      {[] { return RandomContrast({0.2, 0.4}, {.seed = 1}); }, [](const Tensor& y) { return (y - 32) / 10; }, -0.2,
       0.4},
      // For so small an angle, its sine is the angle, and ten times its cosine is nearly 10.
      {[] { return RandomRotation(1e-4, {.seed = 1}); }, [](const Tensor& y) { return (y - 32) / 6.2832; }, -1e-4,
       1e-4},
  };
  for (const Row& row : table) {
    const Ref<Layer> layer = row.make();
    SCOPED_TRACE(layer->describe());
    const Tensor y = layer(images);
    const Tensor unit = (row.drawn(y[{Slice{}, 2, 3, 0}]) - row.low) / (row.high - row.low);
    EXPECT_NEAR(ops::min(unit).item(), 0, 0.02);
    EXPECT_NEAR(ops::max(unit).item(), 1, 0.02);
    EXPECT_NEAR(ops::mean(unit).item(), 0.5, 0.02);
    EXPECT_NEAR(ops::var(unit).item(), 1.0 / 12, 0.006);
    const Tensor few = images[Slice{0, 4}];
    EXPECT_TRUE(same_bits(row.make()(few), y[Slice{0, 4}]));
    EXPECT_FALSE(same_bits(layer(few), y[Slice{0, 4}]));
    EXPECT_TRUE(same_bits(layer(few, {.training = false}), few));
  }
}

TEST(Augmentation, FlipsHalfAndCropsAnywhere) {
  const Tensor images = ops::broadcast_to(from_one({2, 2, 1}), {2000, 2, 2, 1});
  for (const auto& [mode, corner] : {std::pair{"horizontal", 2}, {"vertical", 3}, {"horizontal_and_vertical", 4}}) {
    const Tensor corners = RandomFlip(mode, {.seed = 2})(images).leaf()[{Slice{}, 0, 0, 0}];
    EXPECT_NEAR(ops::mean(ops::equal(corners, 1)).item(), 0.5, 0.04);
    EXPECT_NEAR(ops::mean(ops::equal(corners, corner)).item(), 0.5, 0.04);
  }
  RandomCrop crop(2, 2, {.seed = 2});
  std::set<float> corners;
  for (int i = 0; i < 40; ++i) {
    const std::vector<float> part = crop(from_one({3, 3, 1})).leaf().to_vector();
    EXPECT_EQ(part, (std::vector{part[0], part[0] + 1, part[0] + 3, part[0] + 4}));
    corners.insert(part[0]);
  }
  EXPECT_EQ(corners, (std::set<float>{1, 2, 4, 5}));
  EXPECT_EQ(crop(wave({3, 3, 1}), {.training = false}).leaf().shape(), Shape({3, 3, 1}));
}

TEST(ImageLayer, MovesMasksWithTheirImagesAndNeverMixesClasses) {
  const Tensor classes = ops::broadcast_to(Tensor({0, 0, 9, 9}, {4, 1}), {8, 4, 4, 1});
  const TensorTree data{{"images", classes}, {"labels", from_one({8})}, {"segmentation_masks", classes}};
  const TensorTree turned = RandomRotation(0.5, {.seed = 3})(data);
  const Tensor masks = turned["segmentation_masks"];
  EXPECT_EQ(masks.dtype(), DType::Int32);
  EXPECT_TRUE(same_bits(masks, ops::cast(turned["images"] > 4.5, DType::Int32) * 9));
  EXPECT_FALSE(same_bits(masks, classes));
  EXPECT_TRUE(same_bits(turned["labels"], data["labels"]));
  EXPECT_TRUE(same_bits(RandomBrightness(0.5)(data)["segmentation_masks"], classes));
  EXPECT_TRUE(same_bits(Resizing(1, 1)(Tensor({1, 4, 4, 4}, {2, 2, 1})), Tensor({3}, {1, 1, 1})));
}

TEST(ImageLayer, NamesWhatDoesNotFit) {
  const Tensor image = wave({2, 2, 1});
  expect_refusals({
      {[] { Resizing(0, 2); }, {"Resizing: height must be positive"}},
      {[] { Resizing(2, 2, {.crop_to_aspect_ratio = true, .pad_to_aspect_ratio = true}); }, {"can't both"}},
      {[] { RandomFlip("diagonal"); }, {"RandomFlip: mode must be", "diagonal"}},
      {[] { RandomRotation(1.5); }, {"RandomRotation: factor must be from -1 to 1"}},
      {[] { RandomTranslation(0.1, {0.1, 0.2, 0.3}); }, {"width_factor must be a number or a pair"}},
      {[] { RandomZoom(0.1, {.fill_mode = "edge"}); }, {"RandomZoom: fill_mode", "edge"}},
      {[] { RandomZoom({-1, 0}); }, {"RandomZoom: height_factor must be above -1"}},
      {[] { RandomContrast(-0.5); }, {"RandomContrast: factor must be from 0 to 1"}},
      {[] { RandomBrightness(0.1, {.value_range = 255}); }, {"value_range must be a pair"}},
      {[] { CenterCrop(1, 1)(wave({2, 2})); }, {"CenterCrop", "(2, 2)"}},
      {[&] { RandomFlip()({{"images", image}, {"bounding_boxes", image}}); }, {"bounding_boxes are not supported"}},
      {[&] { RandomFlip()({{"images", image}, {"segmentation_masks", wave({3, 2, 1})}}); }, {"(3, 2, 1) don't fit"}},
  });
}

}  // namespace
}  // namespace cornu::testing
