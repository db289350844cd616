#include <cornu/core/jit.h>
#include <cornu/core/ops/ops.h>
#include <cornu/trainer/losses/crossentropy.h>
#include <cornu/trainer/losses/regression.h>

#include "tests/support/support.h"
#include "tests/trainer/samples.h"

#include <cmath>

namespace cornu::testing {
namespace {

using namespace losses;

class Losses : public SettingTest, public Samples {};
CORNU_IN_EVERY_SETTING(Losses);

TEST_P(Losses, GiveKerasFigures) {
  struct Case {
    Ref<Loss> loss;
    Tensor y_true;
    Tensor y_pred;
    /// Without and with weights.
    std::vector<double> expected;
  };
  const std::vector<Case> cases{
      {"mse", one_hot, logits, {1.875, 3.1875}},
      {"mean_absolute_error", one_hot, logits, {0.9166667, 1.208333}},
      {Huber({.delta = 0.6}), one_hot, logits, {0.4308334, 0.6204168}},
      {"binary_crossentropy", one_hot, probabilities, {0.4851339, 0.798973}},
      {BinaryCrossentropy({.from_logits = true, .label_smoothing = 0.2}), one_hot, logits, {0.5198772, 0.6236876}},
      {"categorical_crossentropy", one_hot, probabilities, {0.7803239, 1.293142}},
      {CategoricalCrossentropy({.from_logits = true, .label_smoothing = 0.2}), one_hot, logits, {0.6006037, 0.7952238}},
      {CategoricalCrossentropy({.axis = 0}),
       ops::transpose(one_hot),
       ops::transpose(probabilities),
       {0.7803239, 1.293142}},
      {"sparse_categorical_crossentropy", labels, probabilities, {0.7803239, 1.293142}},
      {SparseCategoricalCrossentropy({.axis = 0}), labels, ops::transpose(probabilities), {0.7803239, 1.293142}},
      {SparseCategoricalCrossentropy({.from_logits = true}), labels, logits, {0.283937, 0.3868905}},
      {SparseCategoricalCrossentropy({.ignore_class = 0}), labels, probabilities, {1.203973, 2.407946}},
      {MeanSquaredError({.reduction = "sum"}), one_hot, logits, {3.75, 6.375}},
      {MeanSquaredError({.reduction = "mean_with_sample_weight"}), one_hot, logits, {1.875, 2.55}},
  };
  for (const Case& c : cases) {
    const Config config = write_config(c.loss);
    for (const Ref<Loss>& loss : {c.loss, read_config<Ref<Loss>>(config)}) {
      const auto both =
          jit([&](const Tensor& y, const Tensor& p) { return ops::stack({loss(y, p), loss(y, p, weights)}); });
      EXPECT_TRUE(has_values(both(c.y_true, c.y_pred), c.expected)) << to_string(config);
    }
  }
}

TEST_P(Losses, WeightsAndMasksLineUpFromTheFirstAxis) {
  const Tensor errors({1.0F, 2.0F, 3.0F, 4.0F}, {2, 2, 1});
  const Tensor mask({true, false, true, true}, {2, 2});
  const auto loss = [&](const char* reduction, const Tensor& by, const Tensor& kept) {
    return jit([&](const Tensor& p) { return MeanAbsoluteError({.reduction = reduction})(p * 0, p, by); })(
        errors.with_mask(kept));
  };
  EXPECT_TRUE(has_values(loss("none", weights, {}), {0.5, 1, 6, 8}));
  EXPECT_TRUE(has_values(loss("none", weights, mask), {0.5, 0, 6, 8}));
  EXPECT_TRUE(has_values(loss("mean", {}, mask), {8.0 / 3}));
  EXPECT_TRUE(has_values(loss("mean", weights, mask), {14.5 / 3}));
  EXPECT_TRUE(has_values(loss("sum", weights, mask), {14.5}));
  EXPECT_TRUE(has_values(loss("mean_with_sample_weight", weights, mask), {14.5 / 4.5}));
  EXPECT_TRUE(has_values(loss("mean", {}, ops::zeros_like(mask)), {0}));
}

TEST_P(Losses, OnlyALabelThatCountsMustBeInRange) {
  const auto loss = [&](std::optional<int64_t> ignored, const Tensor& y, const Tensor& mask) {
    const SparseCategoricalCrossentropy crossentropy({.ignore_class = ignored});
    return jit([&](const Tensor& a, const Tensor& p) { return crossentropy(a, p); })(y, probabilities.with_mask(mask));
  };
  const Tensor bad({0, -5}, {2});
  EXPECT_TRUE(throws_with([&] { loss(std::nullopt, bad, {}); }, {"-5"}));
  EXPECT_TRUE(throws_with([&] { loss(-1, bad, Tensor({false, true}, {2})); }, {"-5"}));
  EXPECT_TRUE(has_values(loss(-5, bad, {}), {-std::log(0.7)}));
  EXPECT_TRUE(has_values(loss(std::nullopt, bad, Tensor({true, false}, {2})), {-std::log(0.7)}));
  EXPECT_TRUE(has_values(loss(-1, ops::cast(labels, DType::UInt8), {}), {0.7803239}));
}

class LargestError : public Loss {
 protected:
  Tensor call(const Tensor& y_true, const Tensor& y_pred) const override {
    return ops::max(ops::abs(y_true - y_pred), -1);
  }
};

TEST_P(Losses, AUsersOwnWorksAndComesBackFromItsConfig) {
  register_class<LargestError>("tests>LargestError");
  const Ref<Loss> loss = LargestError();
  const auto loaded = read_config<Ref<Loss>>(write_config(loss));
  EXPECT_EQ(loaded->name(), loss->name());
  EXPECT_TRUE(has_values(loaded(one_hot, logits, weights), {(0.5 + 6) / 2}));
}

TEST(LossConfig, IsKerasOwn) {
  EXPECT_EQ(SparseCategoricalCrossentropy({.from_logits = true}).get_config(),
            Config::dict({{"name", "sparse_categorical_crossentropy"},
                          {"reduction", "sum_over_batch_size"},
                          {"from_logits", true},
                          {"ignore_class", {}}}));
  EXPECT_EQ(CategoricalCrossentropy().get_config(), Config::dict({{"name", "categorical_crossentropy"},
                                                                  {"reduction", "sum_over_batch_size"},
                                                                  {"from_logits", false},
                                                                  {"label_smoothing", 0.0},
                                                                  {"axis", -1}}));
}

TEST(LossErrors, NameTheirCause) {
  const ScopedSetting setting({.backend = "reference"});
  const Tensor square = ops::ones({3, 3});
  EXPECT_TRUE(throws_with([] { MeanSquaredError({.reduction = "avg"}); }, {"reduction", "avg"}));
  EXPECT_TRUE(throws_with([] { Huber({.delta = 0}); }, {"Huber", "delta"}));
  EXPECT_TRUE(
      throws_with([&] { MeanSquaredError()(ops::ones({3}), square); }, {"mean_squared_error", "(3,)", "(3, 3)"}));
  EXPECT_TRUE(
      throws_with([&] { CategoricalCrossentropy()(ops::ones({3}), square); }, {"use sparse_categorical_crossentropy"}));
}

}  // namespace
}  // namespace cornu::testing
