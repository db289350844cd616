#include <cornu/core/jit.h>
#include <cornu/core/ops/ops.h>
#include <cornu/trainer/optimizers/adagrad.h>
#include <cornu/trainer/optimizers/adam_variants.h>
#include <cornu/trainer/optimizers/ftrl.h>
#include <cornu/trainer/optimizers/loss_scale_optimizer.h>
#include <cornu/trainer/optimizers/multi_optimizer.h>
#include <cornu/trainer/optimizers/muon.h>
#include <cornu/trainer/optimizers/schedules.h>
#include <cornu/trainer/optimizers/sgd.h>

#include "tests/support/support.h"
#include "tests/trainer/recorded.h"

#include <cmath>

namespace cornu::testing {
namespace {

using namespace optimizers;

class OptimizerCatalogue : public SettingTest {};
CORNU_IN_EVERY_SETTING(OptimizerCatalogue);

TEST_P(OptimizerCatalogue, LeavesEveryVariableAsKerasDoes) {
  for (const Config& row : keras_records("optimizers").items()) {
    SCOPED_TRACE(row["python"].as_string());
    const auto optimizer = read_config<Ref<Optimizer>>(row["saved"]);
    EXPECT_EQ(comparable(write_config(optimizer)), comparable(row["saved"])) << to_string(write_config(optimizer));
    Variables all;
    for (const char* name : {"dense/kernel", "dense/bias", "embedding/table", "conv/kernel"}) {
      all.emplace_back(recorded_array(name), VariableOptions{.name = name});
    }
    const auto step = jit([&optimizer, weights = all](const Tensor& t) {
      Tensors gradients;
      for (const Variable& weight : weights) gradients.push_back(optimizer->scale_loss((weight * t * 0.5) + 0.25));
      optimizer->apply(gradients, weights);
    });
    for (int t = 1; t <= 5; ++t) step(t);
    for (const Variable& variable : optimizer->variables()) all.push_back(variable);
    ASSERT_EQ(all.size(), row["variables"].items().size());
    for (size_t i = 0; i < all.size(); ++i) {
      EXPECT_TRUE(all_close(ops::cast(all[i], DType::Float32), recorded_values(row["variables"].items()[i]), 2e-5))
          << all[i].name();
    }
  }
}

TEST_P(OptimizerCatalogue, SchedulesGiveKerasRates) {
  for (const Config& row : keras_records("schedules").items()) {
    SCOPED_TRACE(row["python"].as_string());
    const auto schedule = read_config<Ref<LearningRateSchedule>>(row["saved"]);
    EXPECT_EQ(comparable(write_config(schedule)), comparable(row["saved"]));
    const auto rates = jit([&](const Tensor& steps) { return (*schedule)(steps); });
    EXPECT_TRUE(all_close(rates(ops::arange(16)), recorded_values(row["rates"]), 1e-7));
  }
}

TEST_P(OptimizerCatalogue, LossScalingSkipsAStepThatOverflows) {
  LossScaleOptimizer optimizer(SGD(0.5, {.momentum = 0.5}), {.initial_scale = 8, .dynamic_growth_steps = 2});
  const Variable weight(Tensor({1.0F}, {1}));
  const auto step = jit([&](const Tensor& gradient) { optimizer.apply({optimizer.scale_loss(gradient)}, {weight}); });
  // The gradient, and then the weight, the scale and the number of updates.
  for (const std::vector<double>& row : std::vector<std::vector<double>>{
           {1, 0.5, 8, 1}, {INFINITY, 0.5, 4, 1}, {NAN, 0.5, 2, 1}, {0, 0.25, 2, 2}, {0, 0.125, 4, 3}}) {
    step(ops::full({1}, row[0]));
    EXPECT_EQ(weight.value().item(), row[1]);
    EXPECT_EQ(optimizer.dynamic_scale().value().item(), row[2]);
    EXPECT_EQ(optimizer.iterations().item(), row[3]);
  }
}

class Halving : public LearningRateSchedule {
 protected:
  Tensor call(const Tensor& step) const override { return ops::power(0.5, step); }
};

TEST_P(OptimizerCatalogue, AScheduleOfOnesOwnNeedsNoRegistration) {
  SGD optimizer{Halving()};
  const Variable weight(Tensor({0.0F}, {1}));
  const auto step = jit([&] { optimizer.apply({ops::ones({1})}, {weight}); });
  for (int i = 0; i < 3; ++i) step();
  EXPECT_EQ(weight.value().item(), -1.75);
  EXPECT_EQ(optimizer.learning_rate().item(), 0.125);
  EXPECT_TRUE(throws_with([&] { optimizer.set_learning_rate(0.1); }, {"schedule"}));
}

TEST(OptimizerCatalogueState, RestartsFromItsFirstValues) {
  const Variables weights{Variable(ops::ones({2}), {.name = "kernel"}), Variable(ops::ones({2}), {.name = "bias"})};
  MultiOptimizer optimizer(OptimizerMap(Adagrad({.initial_accumulator_value = 3}), {{"b.*", Nadam()}}));
  optimizer.apply({ops::ones({2}), ops::ones({2})}, weights);
  optimizer.restart(weights);
  const Variables state = optimizer.variables();
  ASSERT_EQ(state.size(), 10);
  EXPECT_TRUE(has_values(state[4], {0, 0}));
  EXPECT_TRUE(has_values(state[6], {1}));
  EXPECT_TRUE(has_values(state[9], {3, 3}));
}

TEST(OptimizerCatalogueState, OneOptimizerUnderTwoPatternsStaysOne) {
  const Ref shared = Adam();
  const Ref<Optimizer> multi = MultiOptimizer(OptimizerMap(SGD(), {{"a", shared}, {"b", shared}}));
  EXPECT_EQ(read_config<Ref<Optimizer>>(write_config(multi))->inner_optimizers().size(), 2);
}

TEST(OptimizerCatalogueErrors, NameTheirCause) {
  EXPECT_TRUE(throws_with([] { Ftrl({.learning_rate_power = 0.5}); }, {"Ftrl", "learning_rate_power", "0 or less"}));
  EXPECT_TRUE(throws_with([] { Muon({.exclude_layers = {"(open"}}); }, {"Muon", "exclude_layers", "(open"}));
  EXPECT_TRUE(throws_with([] { Muon({.exclude_layers = {"(a{999}){999}"}}); }, {"Muon", "not a usable"}));
  EXPECT_TRUE(throws_with([] { schedules::CosineDecay(0.1, 0); }, {"CosineDecay", "decay_steps", "positive"}));
  EXPECT_TRUE(throws_with([] { schedules::PiecewiseConstantDecay({1, 2}, {0.1, 0.2}); }, {"one item more"}));
  EXPECT_TRUE(throws_with([] { LossScaleOptimizer(nullptr); }, {"inner_optimizer"}));
  EXPECT_TRUE(throws_with([] { OptimizerMap(SGD(), {{"a", LossScaleOptimizer("sgd")}}); }, {"\"a\"", "holds no"}));
  const OptimizerMap map(SGD(), {{".*bias", Adam()}, {"dense.*", Adam()}, {"(a+)+b", Adam()}});
  EXPECT_TRUE(throws_with([&] { map["dense/bias"]; }, {"dense/bias", ".*bias", "dense.*"}));
  EXPECT_EQ(map[std::string(200, 'a')], map.default_optimizer());
  EXPECT_TRUE(throws_with([&] { MultiOptimizer(map).set_learning_rate(0.1); }, {"no learning rate"}));
}

}  // namespace
}  // namespace cornu::testing
