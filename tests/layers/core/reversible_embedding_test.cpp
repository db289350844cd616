#include <cornu/layers/core/reversible_embedding.h>

#include "tests/support/layer_cases.h"

namespace cornu::testing {
namespace {

using namespace layers;

CallOptions in_reverse() { return {.settings = Config::dict({{"reverse", true}})}; }

std::vector<LayerCase> reversible_cases() {
  const auto make = [](const ReversibleEmbeddingOptions& options) {
    return maker<ReversibleEmbedding, ReversibleEmbeddingOptions>(options, 3, 2);
  };
  const Tensor table = from_one({3, 2});
  const Tensor vectors = floats({2, 2}, {1, 0, 1, -1});
  return {
      {.name = "forward",
       .make = make({.mask_zero = true}),
       .inputs = Tensor({2, 0}, {2, 1}),
       .output_shapes = {{2, 1, 2}},
       .trainable_shapes = {{3, 2}},
       .weights = {table},
       .expected = {5, 6, 1, 2},
       .expected_mask = {1, 0}},
      {.name = "tied",
       .make = make({.mask_zero = true}),
       .inputs = vectors,
       .options = in_reverse(),
       .output_shapes = {{2, 3}},
       .trainable_shapes = {{3, 2}},
       .weights = {table},
       .expected = {1, 3, 5, -1, -1, -1}},
      {.name = "untied_and_capped",
       .make = make({.tie_weights = false, .logit_soft_cap = 2}),
       .inputs = vectors,
       .options = in_reverse(),
       .output_shapes = {{2, 3}},
       .trainable_shapes = {{3, 2}, {2, 3}},
       .weights = {table, floats({2, 3}, {2, 0, -2, 2, 4, 0})},
       .expected = {2 * std::tanh(1), 0, -2 * std::tanh(1), 0, -2 * std::tanh(2), -2 * std::tanh(1)}},
  };
}
INSTANTIATE_TEST_SUITE_P(Reversible, LayerCheck, ::testing::ValuesIn(reversible_cases()), layer_case_name);

TEST(ReversibleEmbedding, GivesLogitsInTheReverseType) {
  ReversibleEmbedding layer(3, 2, {.reverse_dtype = DType::Float32, .dtype = "mixed_bfloat16"});
  const Tensor vectors = layer(Tensor({1}, {1}));
  EXPECT_EQ(vectors.dtype(), DType::BFloat16);
  EXPECT_EQ(layer(vectors, in_reverse()).leaf().dtype(), DType::Float32);
}

TEST(ReversibleEmbedding, NamesWhatDoesNotFit) {
  expect_refusals({
      {[] { ReversibleEmbedding(3, 0); }, {"ReversibleEmbedding: output_dim must be positive"}},
      {[] { ReversibleEmbedding(3, 2, {.logit_soft_cap = 0}); }, {"logit_soft_cap must be positive"}},
      {[] { ReversibleEmbedding(3, 2, {.reverse_dtype = DType::Int32}); }, {"reverse_dtype", "int32"}},
      {[] { ReversibleEmbedding(3, 2)(wave({1, 3}), in_reverse()); }, {"to be 2", "(1, 3)"}},
  });
}

}  // namespace
}  // namespace cornu::testing
