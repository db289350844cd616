#include <cornu/core/autodiff.h>
#include <cornu/core/jit.h>
#include <cornu/core/ops/logic.h>
#include <cornu/core/ops/reduction.h>
#include <cornu/layers/attention/multi_head_attention.h>
#include <cornu/trainer/models/functional.h>

#include "tests/support/layer_cases.h"

#include <algorithm>

namespace cornu::testing {
namespace {

using namespace layers;

/// A call of two heads of depth 2, whose output has the query's shape.
LayerCase attention_case(std::string name, const MultiHeadAttentionOptions& options, const Tensor& query,
                         CallOptions call, std::vector<double> expected) {
  const int64_t features = query.dim(-1);
  std::vector<Shape> weights;
  for (int i = 0; i < (options.use_gate ? 4 : 3); ++i)
    weights.insert(weights.end(), {Shape{features, 2, 2}, Shape{2, 2}});
  weights.insert(weights.end(), {Shape{2, 2, features}, Shape{features}});
  return with_wave_weights(weights, {.name = std::move(name),
                                     .make = maker<MultiHeadAttention>(options, 2, 2),
                                     .inputs = query,
                                     .options = std::move(call),
                                     .output_shapes = {query.shape()},
                                     .expected = std::move(expected)});
}

// The values are from Keras.
std::vector<LayerCase> attention_cases() {
  const Tensor query = wave({2, 2, 2});
  const Tensor value = wave({2, 3, 2}, 1);
  const Tensor grid = wave({2, 2, 2, 1});
  const Tensor mask = bits({2, 3}, "101010");
  const CallOptions plain{.tensors = {{"value", value}}};
  const CallOptions causal{.tensors = plain.tensors, .settings = Config::dict({{"use_causal_mask", true}})};
  const std::vector<double> seeing_all = {-2.614219, -3.242497, -2.652356, -3.281497,
                                          -1.771517, -2.488331, -1.807269, -2.527835};
  const std::vector<double> seeing_some = {-2.335559, -2.949181, -2.431288, -3.039809,
                                           -1.448160, -2.284345, -1.448160, -2.284345};
  // A masked query sees no key, and takes the mean of the values.
  LayerCase masked_query = attention_case("masked_query", {}, query.with_mask(bits({2, 2}, "1110")), plain, seeing_all);
  masked_query.expected[6] = -1.800661;
  masked_query.expected[7] = -2.526419;
  masked_query.expected_mask = {1, 1, 1, 0};
  // In a layer that has dropout it takes zeros, which leaves the output's bias.
  LayerCase masked_with_dropout = masked_query;
  masked_with_dropout.name = "masked_query_of_a_layer_with_dropout";
  masked_with_dropout.make = maker<MultiHeadAttention, MultiHeadAttentionOptions>({.dropout = 0.5}, 2, 2);
  masked_with_dropout.expected[6] = std::sin(17.0);
  masked_with_dropout.expected[7] = std::sin(17.7);
  return {
      attention_case("cross", {}, query, plain, seeing_all),
      attention_case("dropout_in_inference", {.dropout = 0.5}, query, plain, seeing_all),
      attention_case("causal", {}, query, causal,
                     {-2.065681, -2.958111, -2.741145, -3.524686, -1.236105, -1.748930, -1.350552, -2.011067}),
      attention_case("value_mask", {}, query, {.tensors = {{"value", value}, {"value_mask", mask}}}, seeing_some),
      attention_case("mask_on_the_value", {}, query, {.tensors = {{"value", value.with_mask(mask)}}}, seeing_some),
      attention_case("mask_on_the_key", {}, query, {.tensors = {{"value", value}, {"key", value.with_mask(mask)}}},
                     seeing_some),
      masked_query,
      masked_with_dropout,
      attention_case("window_and_gate", {.sliding_window = 2, .use_gate = true}, query, plain,
                     {0.182564, 0.301930, 0.147024, 0.196099, 0.468592, 0.438913, 0.305061, 0.264842}),
      attention_case("two_axes", {}, grid, {.tensors = {{"value", grid}}},
                     {-0.539132, -0.545654, -0.548818, -0.547705, 0.534344, 0.550965, 0.563256, 0.565877}),
      attention_case("one_axis_of_two", {.attention_axes = 1}, grid, {.tensors = {{"value", grid}}},
                     {-0.437065, -0.635022, -0.456180, -0.635240, 0.302395, 0.809150, 0.338896, 0.814476}),
      with_wave_weights({{2, 2, 2}, {1, 2, 2}, {2, 2, 3}, {2, 3, 1}},
                        {.name = "own_sizes_and_scores",
                         .make = maker<MultiHeadAttention, MultiHeadAttentionOptions>(
                             {.value_dim = 3, .use_bias = false, .output_shape = 1}, 2, 2),
                         .inputs = query,
                         .options = {.tensors = {{"value", value},
                                                 {"key", wave({2, 3, 1}, 2)},
                                                 {"attention_mask", bits({2, 2, 3}, "100011111100")}},
                                     .settings = Config::dict({{"return_attention_scores", true}})},
                         .output_shapes = {{2, 2, 1}, {2, 2, 2, 3}},
                         .expected = {-1.971049, 1.261346, -0.909507, 0.198663}}),
  };
}
INSTANTIATE_TEST_SUITE_P(Attention, LayerCheck, ::testing::ValuesIn(attention_cases()), layer_case_name);

class AttentionTest : public SettingTest {};
CORNU_IN_EVERY_SETTING(AttentionTest);

TEST_P(AttentionTest, ScoresAreEvenOverTheVisibleKeysIfAllKeysAreAlike) {
  const Tensor x = Input({3, 2});
  Functional model(x, MultiHeadAttention(1, 2, {.kernel_initializer = "zeros"})(
                          x, x, {.return_attention_scores = true, .use_causal_mask = true}));
  EXPECT_TRUE(has_values(model.predict_on_batch(wave({1, 3, 2}))[1], {1, 0, 0, 0.5, 0.5, 0, 1. / 3, 1. / 3, 1. / 3}));
}

TEST_P(AttentionTest, AFullyMaskedRowGivesNoNaN) {
  for (const double dropout : {0.0, 0.5}) {
    const Ref layer = MultiHeadAttention(2, 2, {.dropout = dropout});
    const Tensor input = wave({2, 3, 2}).with_mask(bits({2, 3}, "110000"));
    layer(input, input);
    const Tensors results = jit([&](const Tensor& x) {
      auto [value, gradients] =
          value_and_grad([&] { return ops::sum(layer(x, x, {.training = true})); }, layer->trainable_variables());
      gradients.push_back(value);
      return gradients;
    })(input);
    for (const Tensor& result : results) EXPECT_TRUE(ops::all(ops::isfinite(result)).item<bool>());
  }
}

TEST_P(AttentionTest, DropoutDropsWholeScoresAndScalesTheRest) {
  // With one key and weights of 1, the output is the only score.
  MultiHeadAttention layer(1, 1, {.dropout = 0.5, .use_bias = false, .kernel_initializer = "ones", .seed = 1});
  const Tensor ones(std::vector<float>(400, 1), {400, 1, 1});
  const auto step = jit([&](const Tensor& x) -> Tensor { return layer(x, x, {.training = true}); });
  const std::vector<float> outputs = step(ones).to_vector();
  EXPECT_EQ(std::ranges::count(outputs, 0.0F) + std::ranges::count(outputs, 2.0F), 400);
  EXPECT_NEAR(static_cast<double>(std::ranges::count(outputs, 0.0F)), 200, 50);
  EXPECT_NE(step(ones).to_vector(), outputs);
}

TEST(MultiHeadAttention, HoldsItsProjectionsUnderKerasNamesAndSavesWhatItInferred) {
  MultiHeadAttention layer(2, 3, {.output_shape = 4, .use_gate = true});
  layer(wave({1, 2, 2}), wave({1, 2, 2}));
  std::vector<std::string> attributes;
  for (const Layer::Child& child : layer.children()) attributes.push_back(child.attribute);
  EXPECT_EQ(attributes,
            (std::vector<std::string>{"query_dense", "key_dense", "_gate_dense", "value_dense", "output_dense"}));
  EXPECT_FALSE(same_bits(layer.query_dense()->kernel(), layer.key_dense()->kernel()));
  const Config config = layer.get_config();
  EXPECT_EQ(config["value_dim"], Config(3));
  EXPECT_EQ(config["output_shape"], Config::list({4}));
  EXPECT_EQ(config["attention_axes"], Config::list({1}));
}

TEST(MultiHeadAttention, NamesWhatDoesNotFit) {
  const Tensor x = wave({2, 3, 2});
  EXPECT_TRUE(throws_with([] { MultiHeadAttention(0, 2); }, {"num_heads must be positive"}));
  EXPECT_TRUE(throws_with([&] { MultiHeadAttention(1, 2)(x); }, {"a value beside the query"}));
  EXPECT_TRUE(
      throws_with([&] { MultiHeadAttention(1, 2)(x, x, {.key = wave({2, 4, 2})}); }, {"(2, 4, 2)", "(2, 3, 2)"}));
  EXPECT_TRUE(throws_with([&] { MultiHeadAttention(1, 2)(x, wave({3, 3, 2})); }, {"outside the attention axes"}));
  EXPECT_TRUE(throws_with([&] { MultiHeadAttention(1, 2, {.attention_axes = -1})(x, x); }, {"last axis"}));
  EXPECT_TRUE(throws_with([&] { MultiHeadAttention(1, 2)(x, x, {.attention_mask = bits({2, 2}, "1111")}); },
                          {"attention_mask", "(2, 2)", "(2, 1, 3, 3)"}));
}

}  // namespace
}  // namespace cornu::testing
