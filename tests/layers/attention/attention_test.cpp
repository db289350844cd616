#include <cornu/core/ops/ops.h>
#include <cornu/layers/attention/attention.h>
#include <cornu/layers/attention/group_query_attention.h>
#include <cornu/layers/core/input.h>
#include <cornu/trainer/models/functional.h>
#include <cornu/trainer/saving/saving.h>

#include "tests/support/gradient_check.h"
#include "tests/support/layer_cases.h"

namespace cornu::testing {
namespace {

using namespace layers;

// The values are from Keras.
std::vector<LayerCase> scored_cases() {
  const Tensor query = wave({2, 2, 2});
  const Tensor value = wave({2, 3, 2}, 1);
  const Shape& output = query.shape();
  const Config causal_scores = Config::dict({{"use_causal_mask", true}, {"return_attention_scores", true}});
  const std::vector<Shape> grouped = {{2, 4, 2}, {4, 2}, {2, 2, 2}, {2, 2}, {2, 2, 2}, {2, 2}, {4, 2, 2}, {2}};
  return {
      {.name = "dot",
       .make = maker<Attention>({.dropout = 0.5}),
       .inputs = {query, value},
       .output_shapes = {output},
       .expected = {0.567963, 0.405439, 0.752950, 0.680444, 0.216004, 0.401809, -0.663448, -0.201380},
       .config = Config::dict({{"use_scale", false}, {"score_mode", "dot"}, {"dropout", 0.5}, {"seed", {}}})},
      with_wave_weights({Shape{}}, {.name = "scaled_and_masked",
                                    .make = maker<Attention>({.use_scale = true}),
                                    .inputs = {query.with_mask(bits({2, 2}, "1110")),
                                               value.with_mask(bits({2, 3}, "101011")), wave({2, 3, 2}, 2)},
                                    .output_shapes = {output},
                                    .expected = {-0.027590, -0.185873, -0.358145, -0.633760, 0.629678, 0.762448, 0, 0},
                                    .expected_mask = {1, 1, 1, 0}}),
      with_wave_weights({Shape{}, Shape{}}, {.name = "concat_causal",
                                             .make = maker<Attention>({.use_scale = true, .score_mode = "concat"}),
                                             .inputs = {query, value},
                                             .options = {.settings = causal_scores},
                                             .output_shapes = {output, {2, 2, 3}},
                                             .expected = {0.841471, 0.991665, 0.772862, 0.599005, -0.883455, -0.373877,
                                                          -0.009254, 0.521771}}),
      with_wave_weights({Shape{2}}, {.name = "additive",
                                     .make = maker<AdditiveAttention>(),
                                     .inputs = {query, value},
                                     .output_shapes = {output},
                                     .expected = {-0.239092, -0.590457, -0.106173, -0.442787, -0.449301, -0.053397,
                                                  -0.256266, 0.100543},
                                     .config = Config::dict({{"use_scale", true}, {"dropout", 0.0}, {"seed", {}}})}),
      with_wave_weights(grouped, {.name = "grouped",
                                  .make = maker<GroupQueryAttention>({}, 2, 4, 2),
                                  .inputs = query,
                                  .options = {.tensors = {{"value", value}}},
                                  .output_shapes = {output},
                                  .expected = {-0.923617, -0.929737, -0.920906, -0.907001, -0.522241, -0.643604,
                                               -0.579466, -0.683687}}),
      with_wave_weights(
          {{2, 4, 2}, {2, 2, 2}, {2, 4, 2}, {2, 2, 2}, {4, 2, 2}},
          {.name = "grouped_gated_with_scores",
           .make = maker<GroupQueryAttention>({.use_bias = false, .use_gate = true}, 2, 4, 2),
           .inputs = query,
           .options = {.tensors = {{"value", value}}, .settings = causal_scores},
           .output_shapes = {output, {2, 4, 2, 3}},
           .expected = {-0.122280, -0.071223, -0.164656, -0.031542, 0.004943, 0.118786, 0.102525, 0.324031}}),
  };
}
INSTANTIATE_TEST_SUITE_P(Scored, LayerCheck, ::testing::ValuesIn(scored_cases()), layer_case_name);

class ScoredAttentionTest : public SettingTest {};
CORNU_IN_EVERY_SETTING(ScoredAttentionTest);

TEST_P(ScoredAttentionTest, AFullyMaskedRowGivesNoNaN) {
  Attention dot;
  AdditiveAttention additive;
  GroupQueryAttention grouped(2, 2, 1);
  const auto attend = [&](std::span<const Tensor> inputs) {
    const Tensor x = inputs[0].with_mask(bits({2, 2}, "0010"));
    return Tensors{dot({x, x}), additive({x, x}, {.use_causal_mask = true}), grouped(x, x)};
  };
  const auto with_gradient = [&](std::span<const Tensor> inputs) {
    Tensors results = attend(inputs);
    results.push_back(weighted_gradients(attend, inputs).front());
    return results;
  };
  for (const Tensor& result : run_in(GetParam(), with_gradient, {wave({2, 2, 2})})) {
    EXPECT_TRUE(ops::all(ops::isfinite(result)).item<bool>());
  }
}

TEST(Attention, DropsWholeScoresInTraining) {
  Attention layer({.dropout = 0.5, .seed = 1});
  const Tensor ones = ops::ones({50, 4, 1});
  const TensorTree results = layer({ones, ones}, {.training = true, .return_attention_scores = true});
  EXPECT_TRUE(ops::all(ops::equal(results[1], 0) | ops::equal(results[1], 0.5)).item<bool>());
  EXPECT_NEAR(ops::mean(results[1]).item(), 0.25, 0.05);
  EXPECT_TRUE(all_close(results[0], ops::sum(results[1], -1, true)));
}

TEST(GroupQueryAttention, HasKerasNamesAndComesBackFromAFile) {
  const Tensor x = Input({3, 4});
  const Ref layer = GroupQueryAttention(2, 2, 1);
  Functional model(x, Attention({.use_scale = true})({x, layer(x, x)}, {.use_causal_mask = true}));
  EXPECT_TRUE(layer->name().starts_with("grouped_query_attention"));
  EXPECT_EQ(layer->children().front().attribute, "_query_dense");
  EXPECT_TRUE(write_config(Ref<Layer>(layer))["class_name"] == "GroupQueryAttention");
  EXPECT_TRUE(same_bits(load_model(model_to_bytes(model))(wave({2, 3, 4})), model(wave({2, 3, 4}))));
}

TEST(Attention, NamesWhatDoesNotFit) {
  const Tensor x = wave({2, 3, 2});
  EXPECT_TRUE(throws_with([] { Attention({.score_mode = "sum"}); }, {"Attention: score_mode", "concat"}));
  EXPECT_TRUE(throws_with([] { AdditiveAttention({.dropout = 1}); }, {"AdditiveAttention: dropout"}));
  EXPECT_TRUE(throws_with([] { GroupQueryAttention(2, 3, 2); }, {"num_query_heads must be a multiple", "3 and 2"}));
  EXPECT_TRUE(throws_with([] { GroupQueryAttention(0, 2, 2); }, {"GroupQueryAttention: head_dim must be positive"}));
  EXPECT_TRUE(throws_with([&] { Attention()(x); }, {"[query, value]"}));
  EXPECT_TRUE(throws_with([&] { Attention()({x, wave({2, 3, 1})}); }, {"query's last axis", "(2, 3, 1)"}));
  EXPECT_TRUE(throws_with([&] { Attention()({x, x.with_mask(bits({2}, "11"))}); }, {"mask of shape (2,)"}));
}

}  // namespace
}  // namespace cornu::testing
