// Bad calls name their cause, and leave the model as it was after the last good step.

#include <cornu/trainer/metrics/regression.h>

#include "tests/trainer/examples.h"

namespace cornu::testing {
namespace {

class TrainerErrors : public SettingTest {
 protected:
  static ExampleModel classifier() {
    ExampleModel model(3);
    model.compile({.optimizer = "adam", .loss = "sparse_categorical_crossentropy", .metrics = {"accuracy"}});
    return model;
  }

  /// The weights, then the optimizer's state.
  static Tensors state_of(const ExampleModel& model) {
    Tensors state = model.get_weights();
    for (const Variable& variable : model.optimizer()->variables()) state.push_back(variable.value());
    return state;
  }

  static void expect_state(const ExampleModel& model, const Tensors& expected) {
    const Tensors state = state_of(model);
    ASSERT_EQ(state.size(), expected.size());
    for (size_t i = 0; i < state.size(); ++i) EXPECT_TRUE(same_bits(state[i], expected[i])) << i;
  }

  CapturedLog log_;
  const Tensor x_ = random_tensor({8, 4}, 1, 0.1, 1);
  const Tensor y_{{0, 1, 2, 0, 1, 2, 0, 1}, {8}};
};
CORNU_IN_EVERY_SETTING(TrainerErrors);

TEST_P(TrainerErrors, BadCallsChangeNothing) {
  ExampleModel model = classifier();
  model.fit(x_, y_);
  const Tensors before = state_of(model);
  const Config config = model.get_compile_config();
  const ShuffleState shuffle = model.shuffle_state();
  const RowSource source(x_, y_, 4);
  RowSource endless = source;
  endless.repeats = true;
  const Ref twice = metrics::MeanSquaredError();
  const Slice none{0, 0};

  const std::vector<std::pair<std::function<void()>, std::vector<std::string>>> cases{
      {[&] { model.fit(ops::ones({8, 5}), y_); }, {"ExampleModel", "to be 4", "(8, 5)"}},
      {[&] { model.fit(x_, ops::ones({8, 3})); }, {"(8, 3)", "use categorical_crossentropy"}},
      {[&] { model.fit(x_, y_[Slice{0, 7}]); }, {"x has 8", "y has 7"}},
      {[&] { model.fit(x_, y_, {.sample_weight = ops::ones({9})}); }, {"sample_weight has 9"}},
      {[&] { model.fit(x_, y_, {.sample_weight = ops::ones({8, 2})}); }, {"sample_weight", "(8, 2)"}},
      {[&] { model.fit(x_, y_, {.validation_data = {x_, y_[Slice{0, 7}]}}); }, {"validation_data", "y has 7"}},
      {[&] { model.fit(x_); }, {"no target"}},
      {[&] { model.fit(x_, {y_, y_}); }, {"y has 2 items"}},
      {[&] { model.fit(x_, {{"label", y_}}); }, {"label", "no names"}},
      {[&] { model.fit(x_[none], y_[none]); }, {"no rows"}},
      {[&] { model.predict(x_[none]); }, {"no rows"}},
      {[&] { model.predict(Tensor(1.0)); }, {"scalar"}},
      {[&] { model.fit(RowSource(x_[none], y_[none], 4)); }, {"no batches"}},
      {[&] { model.fit(x_, y_, {.validation_split = 0.95}); }, {"no rows to train"}},
      {[&] { model.fit(x_, y_, {.validation_split = 1e-20}); }, {"no rows to validate"}},
      {[&] { model.fit(x_, y_, {.validation_split = 1}); }, {"validation_split"}},
      {[&] { model.fit(x_, y_, {.batch_size = 0}); }, {"batch_size", "positive"}},
      {[&] { model.evaluate(x_, y_, {.steps = -1}); }, {"steps", "-1"}},
      {[&] { model.fit(x_, y_, {.verbose = 3}); }, {"verbose"}},
      {[&] { model.fit(x_, y_, {.callbacks = {nullptr}}); }, {"callbacks", "empty"}},
      {[&] { model.fit(x_, y_, {.class_weight = {{0, 1}, {0, 2}}}); }, {"class 0 twice"}},
      {[&] { model.fit(x_, y_, {.class_weight = {{0, 1}}, .sample_weight = y_}); }, {"both"}},
      {[&] { model.fit(source, {.batch_size = 2}); }, {"batch_size", "source"}},
      {[&] { model.fit(source, {.validation_split = 0.5}); }, {"validation_split", "source"}},
      {[&] { model.fit(endless); }, {"never ends", "steps_per_epoch"}},
      {[&] { model.compile({.optimizer = "adamm"}); }, {"adamm", " rmsprop,"}},
      {[&] { model.compile({.loss = "msee"}); }, {"msee"}},
      {[&] { model.compile({.loss = "mse", .metrics = {"acuracy"}}); }, {"acuracy"}},
      {[&] { model.compile({.loss = "mse", .metrics = {twice}, .weighted_metrics = {twice}}); }, {"twice"}},
      {[&] { model.compile({.loss = "mse", .run_eagerly = true, .steps_per_execution = 0}); }, {"steps_per_execution"}},
      {[&] { model.history()["accuracy_"]; }, {"accuracy_"}},
      {[&] { model.evaluate(x_, y_)[2]; }, {"position 2", "loss, accuracy"}},
  };
  for (const auto& [action, parts] : cases) {
    SCOPED_TRACE(parts[0]);
    EXPECT_TRUE(throws_with(action, parts));
    expect_state(model, before);
    EXPECT_EQ(model.get_compile_config(), config);
    EXPECT_EQ(model.shuffle_state(), shuffle);
  }
  EXPECT_EQ(model.fit(x_, y_).steps, 1);
}

TEST_P(TrainerErrors, TrainingNeedsCompileALossAndAnOptimizer) {
  ExampleModel model(1);
  EXPECT_TRUE(throws_with([&] { model.fit(x_, y_); }, {"compile() before fit()"}));
  EXPECT_TRUE(throws_with([&] { model.evaluate(x_, y_); }, {"compile() before evaluate()"}));
  EXPECT_TRUE(throws_with([&] { model.train_on_batch(x_, y_); }, {"compile() before train_on_batch()"}));
  EXPECT_FALSE(model.built());
  model.compile();
  EXPECT_TRUE(throws_with([&] { model.fit(x_, y_); }, {"no loss"}));
  model.compile({.optimizer = nullptr, .loss = "mse"});
  EXPECT_TRUE(throws_with([&] { model.fit(x_, y_); }, {"needs an optimizer"}));
  EXPECT_GT(model.evaluate(x_, y_)[0], 0);
  EXPECT_TRUE(throws_with([] { Trainer().compile(); }, {"Layer"}));
}

TEST_P(TrainerErrors, ABadLabelStopsAtTheLastGoodStep) {
  ExampleModel expected = classifier();
  const History good = expected.fit(x_[Slice{0, 4}], y_[Slice{0, 4}], {.batch_size = 2, .shuffle = false});
  for (const int64_t steps_per_execution : {1, 4}) {
    ExampleModel model = classifier();
    model.set_steps_per_execution(steps_per_execution);
    const Tensor labels({0, 1, 2, 0, 1, 77, 0, 1}, {8});
    EXPECT_TRUE(throws_with([&] { model.fit(x_, labels, {.batch_size = 2, .shuffle = false}); }, {"77"}));
    expect_state(model, state_of(expected));
    EXPECT_EQ(model.loss_tracker()->result().item(), good["loss"][0]);
    EXPECT_EQ(model.fit(x_, y_, {.batch_size = 2}).steps, 4);
  }
}

TEST_P(TrainerErrors, ASourcesExceptionReachesTheCaller) {
  ExampleModel expected = classifier();
  expected.fit(RowSource(x_, y_, 2), {.steps_per_epoch = 3});
  RowSource source(x_, y_, 2);
  source.fails_at = 3;
  ExampleModel model = classifier();
  EXPECT_THROW(model.fit(source), std::runtime_error);
  expect_state(model, state_of(expected));
}

TEST_P(TrainerErrors, AnOptimizerServesOneModel) {
  ExampleModel first = classifier();
  first.fit(x_, y_);
  ExampleModel second(3);
  second.compile(first.compile_options());
  EXPECT_TRUE(throws_with([&] { second.fit(x_, y_); }, {"built for other variables"}));

  first.optimizer()->refuse_to_train("the saved state has 3 slots");
  EXPECT_TRUE(throws_with([&] { first.fit(x_, y_); }, {"3 slots"}));
  EXPECT_EQ(first.predict(x_).leaf().shape(), (Shape{8, 3}));
}

TEST_P(TrainerErrors, LossesAndMetricsMustFitTheOutputs) {
  const auto fails = [&](const CompileOptions& options, const std::vector<std::string>& parts) {
    FunctionModel model([](const TensorTree& x) { return TensorTree{x, x}; }, {"left", "right"});
    model.compile(options);
    return throws_with([&] { model.evaluate(x_, {x_, x_}); }, parts);
  };
  EXPECT_TRUE(fails({.loss = {{"rihgt", "mse"}}}, {"loss", "rihgt", "left, right"}));
  EXPECT_TRUE(fails({.loss = {"mse", "mse", "mse"}}, {"2 outputs", "has 3"}));
  EXPECT_TRUE(fails({.loss = "mse", .loss_weights = {{"up", 1}}}, {"loss_weights", "up"}));
  EXPECT_TRUE(fails({.loss = "mse", .metrics = {"mae"}}, {"metrics", "2 outputs"}));
  EXPECT_TRUE(fails({.loss = "mse", .metrics = {{"left", metrics::Mean()}}}, {"MeanMetricWrapper", "left_mean"}));
}

}  // namespace
}  // namespace cornu::testing
