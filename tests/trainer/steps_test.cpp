// Which batches run, and how they count.

#include <cornu/core/random/random.h>
#include <cornu/trainer/optimizers/adam.h>
#include <cornu/trainer/optimizers/sgd.h>

#include "tests/trainer/examples.h"

#include <algorithm>

namespace cornu::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

class Steps : public SettingTest {
 protected:
  CapturedLog log_;
  const Tensor x_ = random_tensor({32, 3}, 1);
  const Tensor y_ = random_tensor({32, 2}, 2);
};
CORNU_IN_EVERY_SETTING(Steps);

ExampleModel adam_model(int64_t steps_per_execution = 1) {
  ExampleModel model(2);
  model.compile({.optimizer = optimizers::Adam(0.05),
                 .loss = "mse",
                 .metrics = {"mae"},
                 .steps_per_execution = steps_per_execution});
  model.set_shuffle_state({.seed = 7});
  return model;
}

/// Its logs show the rows that a step was given.
class RowReporter : public FunctionModel {
 public:
  RowReporter() { compile(); }
  TensorTree train_step(const Batch& data) override { return {{"rows", data.x}}; }

  /// The rows of each epoch of a fit, in the order in which they came.
  template <class... Data>
  std::vector<std::vector<double>> rows_seen(FitOptions options, const Data&... data) {
    std::vector<std::vector<double>> epochs;
    const Ref spy = BatchSpy();
    spy->after = [&](Trainer&, int64_t batch, const Logs& logs) {
      if (batch == 0) epochs.emplace_back();
      epochs.back().insert(epochs.back().end(), logs.values(0).begin(), logs.values(0).end());
    };
    options.callbacks = {spy};
    fit(data..., options);
    return epochs;
  }
};
using Epochs = std::vector<std::vector<double>>;

TEST_P(Steps, AShortLastBatchCountsByItsSize) {
  FunctionModel one;
  one.compile({.loss = "mse", .metrics = {"mse"}});
  FunctionModel two([](const TensorTree& x) { return TensorTree{x.leaf(), x * 2}; }, {"a", "b"});
  two.compile({.loss = "mse"});
  const Tensor x = column({1, 1, 4});
  const Tensor y = ops::zeros({3, 1});
  for (const int64_t batch_size : {1, 2, 3, 8}) {
    const Logs logs = one.evaluate(x, y, {.batch_size = batch_size});
    EXPECT_THAT((std::vector{logs["loss"], logs["mse"]}), near({6, 6}));
    EXPECT_NEAR(one.evaluate(ops::squeeze(x), ops::squeeze(y), {.batch_size = batch_size})["mse"], 6, 1e-5);
    const Logs both = two.evaluate(x, {y, y}, {.batch_size = batch_size});
    EXPECT_THAT((std::vector{both["loss"], both["a_loss"], both["b_loss"]}), near({30, 6, 24}));
  }
}

TEST_P(Steps, BuildingAndTracingChangeNoState) {
  struct Noisy : layers::Dense, Trainer {
    Noisy() : Dense(2) {}
    TensorTree call(const TensorTree& x, const CallOptions& options) override {
      calls->update_state(1.0);
      return Dense::call(random::dropout(x, 0.5, std::nullopt, generator), options);
    }
    Ref<metrics::Sum> calls = add_metric(metrics::Sum({.name = "calls"}));
    random::SeedGenerator generator = add_seed_generator(3);
  };
  Noisy model;
  model.compile({.loss = "mse"});
  EXPECT_THAT(model.fit(x_, y_, {.batch_size = 10})["calls"], ElementsAre(4));
  EXPECT_EQ(model.generator.state().value()[1].item(), 4);
  EXPECT_EQ(model.optimizer()->step_counter().value().item(), 4);
}

TEST_P(Steps, HooksSeeTheEndsOfEachExecution) {
  ExampleModel model = adam_model(4);
  const Ref spy = BatchSpy();
  Ints iterations;
  spy->after = [&](Trainer& m, int64_t, const Logs&) {
    iterations.push_back(m.optimizer()->iterations().item<int64_t>());
  };
  model.fit(x_, y_, {.batch_size = 4, .callbacks = {spy}});
  EXPECT_THAT(spy->begins, ElementsAre(0, 4));
  EXPECT_THAT(spy->ends, ElementsAre(3, 7));
  EXPECT_THAT(iterations, ElementsAre(4, 8));

  ExampleModel single = adam_model();
  single.fit(x_, y_, {.batch_size = 4});
  EXPECT_TRUE(same_weights(model, single.get_weights()));
  EXPECT_EQ(model.history().logs, single.history().logs);
}

TEST_P(Steps, StepsPerEpochIsExact) {
  ExampleModel model = adam_model(2);
  const Ref spy = BatchSpy();
  EXPECT_EQ(model.fit(x_, y_, {.batch_size = 4, .callbacks = {spy}, .steps_per_epoch = 5}).steps, 5);
  EXPECT_THAT(spy->ends, ElementsAre(1, 3, 4));
  model.fit(x_, y_, {.batch_size = 4, .steps_per_epoch = 5});
  EXPECT_EQ(model.optimizer()->iterations().item(), 10);
}

TEST_P(Steps, CallsOnABatchRunOneStepAndReportItAlone) {
  ExampleModel model(1);
  model.compile({.optimizer = optimizers::SGD(0.25), .loss = "mse", .metrics = {"mae"}, .steps_per_execution = 4});
  const Tensor x = ops::ones({40, 1});
  const Tensor y = ops::zeros({40, 1});
  // Each step halves the weight.
  EXPECT_NEAR(model.train_on_batch(x, y)["loss"], 1, 1e-6);
  EXPECT_NEAR(model.train_on_batch(x, y)["loss"], 0.25, 1e-6);
  EXPECT_NEAR(model.test_on_batch(x, y)[1], 0.25, 1e-6);
  EXPECT_NEAR(model.test_on_batch(x, y, {.sample_weight = ops::full({40}, 16)})[0], 1, 1e-6);
  EXPECT_TRUE(all_close(model.predict_on_batch(x), x * 0.25));
  EXPECT_EQ(model.optimizer()->iterations().item(), 2);
}

TEST_P(Steps, ValidationStartsFromItsFirstBatchEveryTime) {
  FunctionModel model;
  model.compile({.loss = "mae"});
  const Tensor x = row_numbers(8);
  const Tensor y = ops::zeros({8, 1});
  EXPECT_THAT(
      model.fit(
          x, y,
          {.epochs = 3, .validation_data = {x, y}, .validation_steps = 2, .validation_batch_size = 2})["val_loss"],
      near({1.5, 1.5, 1.5}));
  EXPECT_THAT(model.fit(x, y, {.epochs = 2, .validation_data = RowSource(x, y, 3), .validation_steps = 1})["val_loss"],
              near({1, 1}));
}

TEST_P(Steps, ValidationSplitTakesTheLastRowsAndTheirWeights) {
  FunctionModel model;
  model.compile({.loss = "mae"});
  const Tensor x = row_numbers(10);
  const History history =
      model.fit(x, x * 0, {.batch_size = 2, .validation_split = 0.25, .sample_weight = ops::squeeze(x)});
  EXPECT_THAT(history["loss"], near({91.0 / 7}));
  EXPECT_THAT(history["val_loss"], near({(49.0 + 64 + 81) / 3}));
}

TEST_P(Steps, ValidationFollowsItsFrequency) {
  const auto validated = [&](const ValidationFreq& frequency) {
    const History history = adam_model().fit(
        x_, y_, {.epochs = 5, .validation_split = 0.5, .initial_epoch = 1, .validation_freq = frequency});
    Ints epochs;
    for (size_t i = 0; i < history.logs.size(); ++i) {
      if (history.logs[i].contains("val_mae")) epochs.push_back(history.epoch[i]);
    }
    return epochs;
  };
  EXPECT_THAT(validated(2), ElementsAre(1, 3));
  EXPECT_THAT(validated({1, 3, 5}), ElementsAre(2, 4));
}

TEST_P(Steps, OnlyASourceThatEndsEarlyIsWarnedOf) {
  ExampleModel model = adam_model(3);
  const RowSource source(x_, y_, 10);
  EXPECT_EQ(model.fit(source, {.epochs = 2, .validation_data = source}).steps, 8);
  EXPECT_EQ(model.fit(source, {.epochs = 2, .steps_per_epoch = 4}).steps, 8);
  EXPECT_THAT(log_.warnings, IsEmpty());
  EXPECT_EQ(model.fit(source, {.steps_per_epoch = 5}).steps, 4);
  EXPECT_THAT(log_.warnings, ElementsAre(HasSubstr("ran out after 4 of 5 steps")));
}

TEST_P(Steps, ASourceGivesWhatItsTensorsDo) {
  ExampleModel streamed = adam_model();
  ExampleModel whole = adam_model();
  const RowSource source(x_, y_, 5);
  EXPECT_EQ(streamed.fit(source, {.epochs = 2}).logs,
            whole.fit(x_, y_, {.batch_size = 5, .epochs = 2, .shuffle = false}).logs);
  EXPECT_THAT(source.passes, ElementsAre(0, 1));
  EXPECT_EQ(streamed.evaluate(source), whole.evaluate(x_, y_, {.batch_size = 5}));
  EXPECT_TRUE(same_bits(streamed.predict(RowSource(x_, y_, 5)), whole.predict(x_, {.batch_size = 5})));
}

TEST_P(Steps, EpochsOfFewStepsGoOnThroughThePass) {
  const Tensor x = row_numbers(9);
  const Epochs expected{{0, 1, 2, 3}, {4, 5, 6, 7}, {8}, {0, 1, 2, 3}};
  EXPECT_EQ(RowReporter().rows_seen({.batch_size = 2, .epochs = 4, .shuffle = false, .steps_per_epoch = 2}, x, x),
            expected);
  EXPECT_EQ(RowReporter().rows_seen({.epochs = 4, .steps_per_epoch = 2}, RowSource(x, x, 2)), expected);
  EXPECT_EQ(RowReporter().rows_seen({.epochs = 4, .initial_epoch = 2, .steps_per_epoch = 2}, RowSource(x, x, 2)),
            (Epochs{{8}, {0, 1, 2, 3}}));

  RowSource endless(x, x, 3);
  endless.repeats = true;
  EXPECT_EQ(RowReporter().rows_seen({.epochs = 2, .steps_per_epoch = 2}, endless),
            (Epochs{{0, 1, 2, 3, 4, 5}, {6, 7, 8, 0, 1, 2}}));
}

TEST_P(Steps, EachPassTakesEveryRowOnceInANewOrder) {
  const Tensor x = row_numbers(23);
  RowReporter model;
  Epochs epochs = model.rows_seen({.batch_size = 5, .epochs = 2}, x, x);
  epochs.push_back(model.rows_seen({.batch_size = 5}, x, x)[0]);
  EXPECT_NE(epochs[0], epochs[1]);
  EXPECT_NE(epochs[0], epochs[2]);
  for (const std::vector<double>& rows : epochs)
    EXPECT_THAT(rows, ::testing::UnorderedElementsAreArray(x.to_vector<double>()));
}

TEST_P(Steps, AResumedRunEndsWithTheSameBits) {
  for (const std::optional<int64_t> steps : {std::optional<int64_t>(), std::optional<int64_t>(3)}) {
    ExampleModel unbroken = adam_model();
    unbroken.fit(x_, y_, {.batch_size = 5, .epochs = 7, .steps_per_epoch = steps});

    ExampleModel first = adam_model();
    first.fit(x_, y_, {.batch_size = 5, .epochs = 4, .steps_per_epoch = steps});
    ExampleModel resumed = adam_model();
    resumed.build_for(Shape{kUnknown, 3});
    resumed.set_weights(first.get_weights());
    resumed.optimizer()->build(resumed.trainable_variables());
    const Variables& saved = first.optimizer()->variables();
    for (size_t i = 0; i < saved.size(); ++i) resumed.optimizer()->variables()[i].assign(saved[i]);
    resumed.set_shuffle_state(first.shuffle_state());
    resumed.fit(x_, y_, {.batch_size = 5, .epochs = 7, .initial_epoch = 4, .steps_per_epoch = steps});
    EXPECT_TRUE(same_weights(resumed, unbroken.get_weights()));
    EXPECT_EQ(resumed.shuffle_state(), unbroken.shuffle_state());
  }
}

TEST_P(Steps, TheProgressBarShowsWhatFitReturns) {
  const History history = adam_model().fit(x_, y_, {.batch_size = 4, .epochs = 2, .validation_split = 0.25});
  EXPECT_THAT(history.names(), ElementsAre("loss", "mae", "val_loss", "val_mae"));
  EXPECT_THAT(log_.text, ::testing::StartsWith("Epoch 1/2\n6/6 - "));
  EXPECT_THAT(log_.text, HasSubstr(to_string(history.logs[0]) + "\nEpoch 2/2\n"));
  EXPECT_THAT(log_.text, ::testing::EndsWith(to_string(history.logs[1]) + "\n"));
  EXPECT_TRUE(std::ranges::all_of(log_.text, [](char letter) { return letter >= ' ' || letter == '\n'; }));
  EXPECT_THAT(history.epoch_seconds, ElementsAre(::testing::Gt(0), ::testing::Gt(0)));
}

TEST_P(Steps, VerboseZeroIsSilent) {
  ExampleModel model = adam_model();
  model.fit(x_, y_, {.epochs = 2, .verbose = 0, .validation_split = 0.25});
  model.evaluate(x_, y_, {.verbose = 0});
  model.predict(x_, {.verbose = 0});
  EXPECT_EQ(log_.text, "");
}

TEST_P(Steps, ALastBatchOfOneRowTrains) {
  ExampleModel model(1);
  model.compile({.optimizer = optimizers::SGD(0.25), .loss = "mse"});
  EXPECT_THAT(model.fit(ops::ones({5, 1}), ops::zeros({5, 1}), {.batch_size = 4})["loss"], near({4.25 / 5}));
  EXPECT_TRUE(has_values(model.kernel(), {0.25}));
}

TEST_P(Steps, PredictJoinsOutputsOfAnyShape) {
  FunctionModel model([](const TensorTree& x) { return TensorTree{x.leaf(), ops::sum(x), x.leaf() > 2}; });
  const Tensor x = row_numbers(5);
  const TensorTree outputs = model.predict(x, {.batch_size = 2});
  EXPECT_TRUE(same_bits(outputs[0], x));
  EXPECT_TRUE(has_values(outputs[1], {1, 5, 4}));
  EXPECT_TRUE(same_bits(outputs[2], x > 2));
  EXPECT_TRUE(has_values(model.predict(x, {.batch_size = 2, .steps = 2})[0], {0, 1, 2, 3}));
}

TEST_P(Steps, ASecondEpochCompilesNothing) {
  struct Counter : Callback {
    void on_epoch_end(int64_t /*epoch*/, Logs& logs) override {
      logs.set("programs", static_cast<double>(programs_compiled()));
    }
  };
  ExampleModel model = adam_model();
  const FitOptions options{.batch_size = 5, .epochs = 2, .callbacks = {Counter()}, .validation_split = 0.25};
  const auto before = static_cast<double>(programs_compiled());
  // Whole and short batches, in training and in validation.
  const double after = before + (GetParam().mode == Mode::Eager ? 0 : 4);
  EXPECT_THAT(model.fit(x_, y_, options)["programs"], ElementsAre(after, after));
  ExampleModel moved = std::move(model);
  EXPECT_THAT(moved.fit(x_, y_, options)["programs"], ElementsAre(after, after));
  EXPECT_LT(moved.history()["loss"][1], moved.history()["loss"][0]);
}

}  // namespace
}  // namespace cornu::testing
