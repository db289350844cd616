#include <cornu/core/autodiff.h>
#include <cornu/core/jit.h>
#include <cornu/core/ops/ops.h>
#include <cornu/trainer/losses/crossentropy.h>
#include <cornu/trainer/losses/ctc.h>
#include <cornu/trainer/losses/similarity.h>

#include "tests/support/support.h"
#include "tests/trainer/recorded.h"

namespace cornu::testing {
namespace {

class LossCatalogue : public SettingTest {};
CORNU_IN_EVERY_SETTING(LossCatalogue);

TEST_P(LossCatalogue, GivesKerasValuesAndGradients) {
  const Tensor row_weights = recorded_array("weights");
  for (const Config& row : keras_records("losses").items()) {
    SCOPED_TRACE(row["python"].as_string());
    const auto loss = read_config<Ref<Loss>>(row["saved"]);
    EXPECT_EQ(comparable(write_config(loss)), comparable(row["saved"])) << to_string(write_config(loss));
    const auto all = jit([&](const Tensor& y, const Tensor& p) {
      const auto [weighted, gradients] = value_and_grad([&] { return (*loss)(y, p, row_weights); }, {p});
      return TensorTree(Tensors{(*loss)(y, p), weighted, gradients[0]});
    });
    const Tensors results = all(recorded_input(row, 0), recorded_input(row, 1)).flatten();
    for (size_t i = 0; i < results.size(); ++i) {
      EXPECT_TRUE(all_close(results[i], recorded_values(row["results"].items()[i]))) << i;
    }
  }
}

TEST(LossCatalogueEdges, KeepTheirGradientsFinite) {
  const Tensor exact({1.0F, 0.0F, 0.0F, 1.0F}, {2, 2});
  const std::vector<std::pair<Ref<Loss>, Tensor>> cases{
      {losses::BinaryFocalCrossentropy({.gamma = 0.5}), exact},
      {losses::CategoricalGeneralizedCrossEntropy(), Tensor({1, 0}, {2})},
      {losses::Circle(), Tensor({0, 1}, {2})},
      {losses::CosineSimilarity(), ops::zeros({2, 2})},
  };
  for (const auto& [loss, y_true] : cases) {
    const auto evaluate = [&, loss = loss, y_true = y_true] { return (*loss)(y_true, exact); };
    EXPECT_TRUE(ops::all(ops::isfinite(value_and_grad(evaluate, {exact}).gradients[0])).item<bool>()) << loss->name();
  }
}

TEST(LossCatalogueEdges, RefuseBadLabelsAndArguments) {
  EXPECT_TRUE(
      throws_with([] { losses::ctc(Tensor({1, 7}, {1, 2}), ops::zeros({1, 4, 3})); }, {"ctc", "7", "3 classes"}));
  EXPECT_TRUE(throws_with([] { losses::ctc(ops::zeros({2}), ops::zeros({2, 3})); }, {"(batch, steps, classes)"}));
  EXPECT_TRUE(
      throws_with([] { losses::categorical_generalized_cross_entropy(Tensor({-1}, {1}), ops::ones({1, 3}), 0.5); },
                  {"-1", "3 classes"}));
  EXPECT_TRUE(throws_with([] { losses::CategoricalGeneralizedCrossEntropy({.q = 1}); }, {"q must be above 0"}));
  EXPECT_TRUE(throws_with([] { losses::circle(ops::zeros({3}), ops::ones({2, 3})); }, {"a label for each row"}));
}

}  // namespace
}  // namespace cornu::testing
