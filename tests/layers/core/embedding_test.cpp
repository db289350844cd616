#include <cornu/layers/core/embedding.h>
#include <cornu/layers/core/input.h>
#include <cornu/layers/core/masking.h>
#include <cornu/trainer/models/sequential.h>

#include "tests/support/layer_cases.h"

namespace cornu::testing {
namespace {

using namespace layers;

std::vector<LayerCase> lookup_and_mask_cases() {
  const auto lookup = [](std::string name, const Tensor& indices, bool mask_zero) {
    return LayerCase{.name = std::move(name),
                     .make = maker<Embedding, EmbeddingOptions>({.mask_zero = mask_zero}, 300, 1),
                     .inputs = indices,
                     .output_shapes = {{2, 2, 1}},
                     .trainable_shapes = {{300, 1}},
                     .weights = {wave({300, 1})},
                     .expected = {std::sin(1.4), 0, std::sin(0.7), std::sin(1.4)},
                     .expected_mask = mask_zero ? std::vector<double>{1, 0, 1, 1} : std::vector<double>{},
                     .check_gradients = !is_floating(indices.dtype())};
  };
  const Tensor steps = floats({2, 2, 2}, {-1, -1, -1, 2, 0, 0, -1, -1});
  return {
      lookup("int32", Tensor({2, 0, 1, 2}, {2, 2}), false),
      lookup("int64_masked", Tensor(Ints{2, 0, 1, 2}, {2, 2}), true),
      lookup("bytes", Tensor(std::vector<uint8_t>{2, 0, 1, 2}, {2, 2}), false),
      lookup("floats", floats({2, 2}, {2, 0, 1, 2}), true),
      {.name = "masking",
       .make = maker<Masking>({.mask_value = -1}),
       .inputs = steps,
       .output_shapes = {{2, 2, 2}},
       .expected = {0, 0, -1, 2, 0, 0, 0, 0},
       .expected_mask = {0, 1, 1, 0},
       .config = Config::dict({{"mask_value", -1.0}}),
       .check_gradients = false},
      {.name = "identity",
       .make = maker<Identity>(),
       .inputs = {floats({2, 1}, {1, 2}).with_mask(bits({2}, "01")), steps},
       .output_shapes = {{2, 1}, {2, 2, 2}},
       .expected = {1, 2},
       .expected_mask = {0, 1}},
  };
}
INSTANTIATE_TEST_SUITE_P(Lookup, LayerCheck, ::testing::ValuesIn(lookup_and_mask_cases()), layer_case_name);

class EmbeddingTest : public SettingTest {};
CORNU_IN_EVERY_SETTING(EmbeddingTest);

TEST_P(EmbeddingTest, AnIndexOutOfRangeIsAnErrorThatGivesItAndChangesNoWeight) {
  Sequential model{Input({2}, {.dtype = DType::Int32}), Embedding(5, 1)};
  model.compile({.optimizer = "sgd", .loss = "mse"});
  const Tensor before = model.get_weights()[0];
  for (const int index : {5, -1, 123456}) {
    const Tensor x({1, index}, {1, 2});
    const std::string message = "index " + std::to_string(index) + " is outside [0, 5)";
    EXPECT_TRUE(throws_with([&] { model.predict_on_batch(x); }, {message}));
    EXPECT_TRUE(throws_with([&] { model.train_on_batch(x, wave({1, 2, 1})); }, {message}));
  }
  EXPECT_TRUE(same_bits(model.get_weights()[0], before));
}

TEST_P(EmbeddingTest, ItsMaskReachesTheLossAndTheMetrics) {
  Sequential model{Input({3}, {.dtype = DType::Int32}),
                   Embedding(3, 1, {.weights = floats({3, 1}, {100, 1, 3}), .mask_zero = true})};
  model.compile({.optimizer = "sgd", .loss = "mse", .metrics = {"mae"}});
  // The second row is all padding.
  const Tensor x({1, 2, 0, 0, 0, 0}, {2, 3});
  const Logs logs = model.train_on_batch(x, floats({2, 3, 1}, {0, 0, 0, 0, 0, 0}));
  EXPECT_NEAR(logs["loss"], 5, 1e-4);
  EXPECT_NEAR(logs["mae"], 2, 1e-4);
  EXPECT_TRUE(has_values(model.get_weights()[0], {100, 0.99, 2.97}));
}

TEST(Embedding, NamesWhatDoesNotFit) {
  EXPECT_TRUE(throws_with([] { Embedding(0, 2); }, {"input_dim must be positive"}));
  EXPECT_TRUE(throws_with([] { Embedding(3, 2, {.weights = wave({2, 3})}); }, {"(3, 2)", "(2, 3)"}));
  EXPECT_TRUE(throws_with([] { Embedding(3, 2)(floats({1}, {NAN})); }, {"nan"}));
  Config config = Embedding(3, 2).get_config();
  config.set("lora_rank", 4);
  EXPECT_TRUE(throws_with([&] { Embedding::from_config(config); }, {"lora_rank"}));
}

}  // namespace
}  // namespace cornu::testing
