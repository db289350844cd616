#include <cornu/core/jit.h>
#include <cornu/core/ops/ops.h>
#include <cornu/layers/core/input.h>
#include <cornu/layers/preprocessing/category_encoding.h>
#include <cornu/layers/preprocessing/discretization.h>
#include <cornu/layers/preprocessing/normalization.h>
#include <cornu/trainer/data/dataset.h>

#include "tests/support/layer_cases.h"

namespace cornu::testing {
namespace {

using namespace layers;

std::vector<LayerCase> feature_cases() {
  const Tensor tokens({0, 2, 2, 1, 3, -1}, {2, 3});
  const auto encoder = [](const char* mode) {
    return maker<CategoryEncoding, CategoryEncodingOptions>({.output_mode = mode}, 3);
  };
  const auto binner = [](const char* mode) {
    return maker<Discretization>({.bin_boundaries = std::vector{0.0, 1.0}, .output_mode = mode});
  };
  LayerCase weighted = plain_case("weighted_count", encoder("count"), tokens, {2, 3}, {1, 0, 5, 0, 4, 0});
  weighted.options.tensors = {{"count_weights", from_one({2, 3})}};
  LayerCase bins = plain_case("bins", binner("int"), floats({1, 5}, {-1, 0, 0.5, 1, NAN}), {1, 5}, {0, 1, 1, 2, 2});
  bins.check_gradients = false;
  return {
      {.name = "adapted",
       .make = maker<Normalization>(),
       .inputs = floats({1, 2, 2}, {3, 10, 5, 4}).with_mask(bits({1, 2}, "10")),
       .output_shapes = {{1, 2, 2}},
       .non_trainable_shapes = {{2}, {2}, {}},
       .weights = {floats({2}, {1, 4}), floats({2}, {4, 9}), Tensor(0)},
       .expected = {1, 2, 2, 0},
       .expected_mask = {1, 0},
       .config = Config::dict({{"axis", Config::list({-1})}, {"mean", {}}, {"variance", {}}, {"invert", false}})},
      plain_case("given_inverted_first",
                 maker<Normalization>({.axis = 1, .mean = Numbers{1, 4}, .variance = Numbers{4, 9}, .invert = true}),
                 from_one({1, 2, 2}), {1, 2, 2}, {3, 5, 13, 16}),
      plain_case("given_for_all", maker<Normalization>({.axis = std::nullopt, .mean = 1.0, .variance = 4.0}),
                 Tensor({3, 7}, {1, 2}), {1, 2}, {1, 3},
                 Config::dict({{"axis", Config::list()}, {"mean", 1}, {"variance", 4}, {"invert", false}})),
      plain_case("multi_hot", encoder("binary"), tokens, {2, 3}, {1, 0, 1, 0, 1, 0},
                 Config::dict({{"num_tokens", 3}, {"output_mode", "multi_hot"}})),
      plain_case("one_hot", encoder("one_hot"), Tensor({2, 0}, {2, 1}), {2, 3}, {0, 0, 1, 1, 0, 0}),
      weighted,
      bins,
      plain_case("bin_counts", binner("count"), floats({1, 3}, {3, -2, 4}), {1, 3}, {1, 0, 2}),
  };
}
INSTANTIATE_TEST_SUITE_P(Features, LayerCheck, ::testing::ValuesIn(feature_cases()), layer_case_name);

TEST(Adapt, NormalizationFindsTheSameInATensorAndInBatches) {
  // Far from 0, where a sum of squares in float32 would lose the variance.
  const Tensor data = floats({5, 2}, {10001, 0, 10002, 0, 10003, 0, 10004, 0, 10005, 10});
  Normalization layer;
  const auto compiled = jit([&](const Tensor& x) -> Tensor { return layer(x); });
  const Tensor sample = floats({1, 2}, {10003, 6});
  EXPECT_TRUE(has_values(compiled(sample), {10003, 6}));
  layer.adapt(Dataset::from_tensors(data).batch(2).repeat(), 1);
  EXPECT_TRUE(has_values(layer.variance(), {0.25, 0}));
  for (const bool batched : {true, false}) {
    batched ? layer.adapt(Dataset::from_tensors(data, data).batch(2)) : layer.adapt(data);
    EXPECT_TRUE(has_values(layer.mean(), {10003, 2}));
    EXPECT_TRUE(has_values(layer.variance(), {2, 16}));
    EXPECT_TRUE(has_values(compiled(sample), {0, 1}));
  }
}

TEST(Adapt, DiscretizationFindsKerassBoundariesAndSavesThem) {
  const Ref layer = Discretization({.num_bins = 4, .output_mode = "one_hot"});
  EXPECT_EQ(layer(Input({1})).leaf().shape(), Shape({kUnknown, 4}));
  const auto compiled = jit([&](const Tensor& x) { return ops::argmax(layer(x), -1); });
  const auto boundaries = [](const Ref<Discretization>& of) { return Tensor(*of->bin_boundaries(), {3}); };
  const Tensor sample = floats({2}, {0.1F, 3});

  layer->adapt(from_one({10}));
  EXPECT_TRUE(has_values(boundaries(layer), {2.5, 5, 7.5}));
  EXPECT_TRUE(has_values(compiled(sample), {0, 1}));

  layer->adapt(Dataset::from_tensors(wave({1000})).batch(350));
  EXPECT_TRUE(has_values(boundaries(layer), {-0.6934644, 0.0190343, 0.7102629}));
  EXPECT_TRUE(has_values(compiled(sample), {2, 3}));
  const auto copy = read_config<Ref<Layer>>(write_config(Ref<Layer>(layer))).as<Discretization>();
  EXPECT_TRUE(same_bits(boundaries(copy), boundaries(layer)));
  EXPECT_EQ(copy->get_config().find("trainable"), nullptr);
}

TEST(Features, NameWhatDoesNotFit) {
  expect_refusals({
      {[] { Normalization({.mean = 0.0}); }, {"Normalization: mean and variance must be given together"}},
      {[] { Normalization({.mean = 0.0, .variance = -1.0}); }, {"Normalization: variance must be 0 or more"}},
      {[] { Normalization({.mean = Numbers{0, 1}, .variance = Numbers{1, 1}})(Input({3})); }, {"(2,)", "(None, 3)"}},
      {[] { Normalization({.mean = 0.0, .variance = 1.0}).adapt(wave({2, 2})); }, {"can't adapt"}},
      {[] { Normalization().adapt(wave({0, 2})); }, {"adapt got no data"}},
      {[] { Normalization().adapt(Input({2})); }, {"adapt needs a tensor with values"}},
      {[] { Normalization().adapt(Dataset::from_tensors(wave({2, 2})).repeat()); }, {"adapt needs `steps`"}},
      {[] {
         Normalization layer;
         layer.adapt(wave({2, 2}));
         layer.adapt(wave({2, 3}));
       },
       {"adapt expected the sizes (2,)", "(2, 3)"}},
      {[] { Discretization({.epsilon = 0.1}); }, {"either bin_boundaries or num_bins"}},
      {[] { Discretization({.bin_boundaries = std::vector{1.0, 0.0}}); }, {"bin_boundaries must ascend"}},
      {[] { Discretization({.num_bins = 2})(wave({2})); }, {"call adapt first"}},
      {[] { Discretization({.num_bins = 2}).adapt(floats({2}, {1, NAN})); }, {"finite values, got nan"}},
      {[] { CategoryEncoding(0); }, {"CategoryEncoding: num_tokens must be positive"}},
      {[] { CategoryEncoding(2)(Tensor({1}, {1, 1}), {.tensors = {{"count_weights", wave({1, 1})}}}); },
       {"count_weights needs the output_mode \"count\""}},
  });
}

}  // namespace
}  // namespace cornu::testing
