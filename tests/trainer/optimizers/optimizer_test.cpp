#include <cornu/core/jit.h>
#include <cornu/core/ops/ops.h>
#include <cornu/trainer/optimizers/adam.h>
#include <cornu/trainer/optimizers/rmsprop.h>
#include <cornu/trainer/optimizers/sgd.h>

#include "tests/support/support.h"

#include <gmock/gmock.h>

namespace cornu::testing {
namespace {

using optimizers::Adam;
using optimizers::AdamW;
using optimizers::RMSprop;
using optimizers::SGD;

class Optimizers : public SettingTest {};
CORNU_IN_EVERY_SETTING(Optimizers);

Variables two_variables(DType dtype = DType::Float32) {
  return {Variable(ops::cast(Tensor({1.0, -2.0}, {2}), dtype), {.name = "kernel"}),
          Variable(Tensor({0.5F}, {1}), {.name = "bias"})};
}

/// The values after five steps with gradients of t w / 2 + 1/4, for t from 1.
Tensor after_five_steps(Optimizer& optimizer, const Variables& variables) {
  const auto step = jit([&](const Tensor& t) {
    Tensors gradients;
    for (const Variable& variable : variables) gradients.push_back((variable * t * 0.5) + 0.25);
    optimizer.apply(gradients, variables);
  });
  for (int t = 1; t <= 5; ++t) step(t);
  optimizer.finalize_variable_values(variables);
  return ops::cast(ops::concatenate({variables[0], variables[1]}), DType::Float32);
}

struct OptimizerCase {
  Ref<Optimizer> optimizer;
  /// Keras 3.15's figures.
  std::vector<double> values;
  size_t variable_count;
};

std::vector<OptimizerCase> optimizer_cases() {
  return {
      {SGD(0.1), {0.353075, -0.9550749, 0.13505}, 2},
      {SGD(0.1, {.momentum = 0.9}), {-0.3317125, 0.06215, -0.2660687}, 4},
      {SGD(0.1, {.momentum = 0.7, .nesterov = true}), {-0.1267295, -0.1641921, -0.1329733}, 4},
      {Adam(0.1), {0.5024105, -1.516318, 0.0008212849}, 6},
      {Adam(0.1, {.beta_1 = 0.7, .beta_2 = 0.9, .epsilon = 0.01}), {0.500212, -1.502589, 0.01536935}, 6},
      {Adam(0.3, {.beta_2 = 0.6, .amsgrad = true}), {-0.3554562, -0.638194, -0.3673571}, 8},
      {AdamW(0.1), {0.5007923, -1.512675, 0.0002382845}, 6},
      {AdamW({.learning_rate = 0.1, .weight_decay = 0.3}), {0.3889973, -1.259583, -0.0391387}, 6},
      {RMSprop(0.1), {-0.01020067, -0.7579158, -0.09114564}, 4},
      {RMSprop(0.05, {.rho = 0.8, .momentum = 0.6, .epsilon = 0.001}), {0.1960984, -1.129139, -0.1766227}, 6},
      {RMSprop(0.05, {.momentum = 0.3, .centered = true}), {0.1391987, -1.038718, -0.1338156}, 8},
      {SGD(0.1, {.momentum = 0.5, .weight_decay = 0.2}), {0.05241004, -0.4634084, -0.0335597}, 4},
      {SGD(0.1, {.clipnorm = 1.5}), {0.6141844, -1.412424, 0.13505}, 2},
      {SGD(0.1, {.clipvalue = 1.5}), {0.3613749, -1.325, 0.13505}, 2},
      {SGD(0.1, {.global_clipnorm = 2.5}), {0.4489497, -1.128345, 0.1860673}, 2},
      {Adam(0.1, {.use_ema = true, .ema_momentum = 0.7}), {0.6790067, -1.686852, 0.177516}, 8},
      {SGD(0.1, {.use_ema = true, .ema_momentum = 0.6, .ema_overwrite_frequency = 2}),
       {0.6290072, -1.429559, 0.2859128},
       4},
      {Adam(0.1, {.gradient_accumulation_steps = 2}), {0.8025494, -1.805839, 0.3010119}, 8},
      {SGD(0.1, {.momentum = 0.5,
                 .weight_decay = 0.1,
                 .clipnorm = 1.5,
                 .use_ema = true,
                 .ema_momentum = 0.5,
                 .gradient_accumulation_steps = 2}),
       {0.7962598, -1.708683, 0.3303031},
       8},
  };
}

TEST_P(Optimizers, StepAsKerasDoes) {
  for (const auto& [optimizer, values, variable_count] : optimizer_cases()) {
    const Config config = write_config(optimizer);
    SCOPED_TRACE(to_string(config));
    EXPECT_TRUE(has_values(after_five_steps(*optimizer, two_variables()), values));
    EXPECT_EQ(optimizer->variables().size(), variable_count);
    EXPECT_EQ(optimizer->step_counter().value().item(), 5);
    // Made again from its config, and on variables of two types.
    EXPECT_TRUE(
        has_values(after_five_steps(*read_config<Ref<Optimizer>>(config), two_variables(DType::Float64)), values));
  }
}

TEST_P(Optimizers, ConstraintsFollowTheUpdateAndDecayCanSpareVariables) {
  const auto positive = [](const Tensor& value) { return ops::maximum(value, 0.0); };
  const Variables variables{Variable(Tensor({1.0F, 8.0F}, {2}), {.name = "kernel", .constraint = positive}),
                            Variable(Tensor({8.0F}, {1}), {.name = "dense/bias"}), Variable(Tensor({8.0F}, {1}))};
  SGD optimizer(0.5, {.weight_decay = 1});
  optimizer.exclude_from_weight_decay({}, {"bias"});
  jit([&] { optimizer.apply({ops::full({2}, 2), ops::full({1}, 2), Tensor()}, variables); })();
  EXPECT_TRUE(has_values(ops::concatenate({variables[0], variables[1], variables[2]}), {0, 3, 7, 8}));
}

class SignDescent : public Optimizer {
 public:
  SignDescent() : Optimizer({.learning_rate = 0.25}) {}

 protected:
  void update(const Tensors& gradients, const Variables& variables, const Tensor& learning_rate) override {
    for (size_t i = 0; i < variables.size(); ++i) variables[i].assign_sub(learning_rate * ops::sign(gradients[i]));
  }
};

TEST(Optimizer, AUsersSubclassSeesValuesInEagerMode) {
  struct Watching : optimizers::SGD {
    double seen = 0;
    void update(const Tensors& gradients, const Variables& variables, const Tensor& learning_rate) override {
      seen = gradients[0].item();
      SGD::update(gradients, variables, learning_rate);
    }
  } optimizer;
  optimizer.apply({Tensor({7.0F}, {1})}, {Variable(Tensor({1.0F}, {1}))});
  EXPECT_EQ(optimizer.seen, 7);
}

TEST_P(Optimizers, AUsersOwnWorksAndComesBackFromItsConfig) {
  register_class<SignDescent>("tests>SignDescent");
  const Ref<Optimizer> optimizer = SignDescent();
  optimizer->set_learning_rate(0.125);
  EXPECT_TRUE(has_values(after_five_steps(*read_config<Ref<Optimizer>>(write_config(optimizer)), two_variables()),
                         {0.375, -1.375, -0.125}));
}

TEST(OptimizerState, IsInTheOrderOfKerasFiles) {
  const auto names = [](Optimizer&& optimizer) {
    const Variables variables = two_variables();
    optimizer.build({variables[1]});
    optimizer.build(variables);
    std::string text;
    for (const Variable& variable : optimizer.variables()) text += variable.name() + " ";
    return text;
  };
  EXPECT_EQ(names(Adam({.amsgrad = true, .use_ema = true, .gradient_accumulation_steps = 2})),
            "iteration learning_rate kernel/average bias/average kernel/gradient_accumulator bias/gradient_accumulator "
            "kernel/momentum kernel/velocity bias/momentum bias/velocity kernel/velocity_hat bias/velocity_hat ");
  EXPECT_EQ(names(RMSprop({.momentum = 0.5, .centered = true})),
            "iteration learning_rate kernel/velocity bias/velocity kernel/momentum bias/momentum "
            "kernel/average_gradient bias/average_gradient ");
}

TEST(OptimizerConfig, IsKerasOwn) {
  const Config expected = Config::dict({{"name", "adam"},
                                        {"learning_rate", 0.009999999776482582},
                                        {"weight_decay", {}},
                                        {"clipnorm", {}},
                                        {"global_clipnorm", {}},
                                        {"clipvalue", {}},
                                        {"use_ema", false},
                                        {"ema_momentum", 0.99},
                                        {"ema_overwrite_frequency", {}},
                                        {"loss_scale_factor", {}},
                                        {"gradient_accumulation_steps", {}},
                                        {"beta_1", 0.9},
                                        {"beta_2", 0.999},
                                        {"epsilon", 1e-07},
                                        {"amsgrad", false}});
  EXPECT_EQ(Adam(0.01, {.name = "adam"}).get_config(), expected);
  for (const auto& [name, class_name] :
       {std::pair{"sgd", "SGD"}, {"adam", "Adam"}, {"adamw", "AdamW"}, {"rmsprop", "RMSprop"}}) {
    EXPECT_EQ(write_config(Ref<Optimizer>(name))["class_name"], class_name);
  }
}

TEST(OptimizerErrors, NameTheirCause) {
  const auto load_with = [](std::string_view key, const Config& value) {
    Config saved = write_config(Ref<Optimizer>("sgd"));
    Config config = saved["config"];
    config.set(key, value);
    saved.set("config", config);
    read_config<Ref<Optimizer>>(saved);
  };
  EXPECT_TRUE(throws_with(
      [&] { load_with("learning_rate", Config::dict({{"class_name", "Warmup"}, {"config", Config::dict()}})); },
      {"unknown schedule", "Warmup"}));
  EXPECT_TRUE(throws_with([&] { load_with("loss_scale_factor", 0.0); }, {"loss_scale_factor", "positive"}));
  EXPECT_TRUE(throws_with([] { SGD(-0.1); }, {"SGD", "learning_rate", "-0.1"}));
  EXPECT_TRUE(throws_with([] { Adam({.clipnorm = 1, .clipvalue = 1}); }, {"Adam", "only one"}));
  EXPECT_TRUE(throws_with([] { Adam({.gradient_accumulation_steps = 1}); }, {"2 or more"}));

  SGD optimizer;
  const Variables variables = two_variables();
  EXPECT_TRUE(throws_with([&] { optimizer.apply({ops::ones({2})}, variables); }, {"1 gradients for 2"}));
  EXPECT_TRUE(
      throws_with([&] { optimizer.apply({ops::ones({2}), ops::ones({2})}, variables); }, {"bias", "(1,)", "(2,)"}));
  EXPECT_TRUE(has_values(variables[0], {1, -2}));
}

}  // namespace
}  // namespace cornu::testing
