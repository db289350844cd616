// Callbacks by name, their cost a batch, and those that only steer training.

#include <cornu/callbacks/by_name.h>
#include <cornu/callbacks/learning_rate_scheduler.h>
#include <cornu/callbacks/swap_ema_weights.h>
#include <cornu/callbacks/terminate_on_nan.h>
#include <cornu/trainer/loop/callback_list.h>

#include "tests/callbacks/scripted.h"

namespace cornu::testing {
namespace {

using callbacks::by_name;
using callbacks::LambdaCallback;
using callbacks::LearningRateScheduler;
using callbacks::SwapEMAWeights;
using callbacks::TerminateOnNaN;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

using Hooks = SettingTest;
CORNU_IN_EVERY_SETTING(Hooks);

TEST(CallbacksByName, BadArgumentsAreNamed) {
  struct Case {
    std::string name;
    std::vector<Config::Entry> arguments;
    std::string message;
  };
  const std::vector<Case> cases = {
      {"EarlyStop", {}, "EarlyStopping"},
      {"EarlyStopping", {{"patients", 2}}, R"(unknown argument "patients")"},
      {"EarlyStopping", {{"patience", -1}}, "patience must be 0 or more"},
      {"EarlyStopping", {{"patience", "long"}}, "patience"},
      {"ReduceLROnPlateau", {{"factor", 1}}, "factor must be"},
      {"ModelCheckpoint", {}, R"("filepath" is missing)"},
      {"ModelCheckpoint", {{"filepath", "a.keras"}, {"save_freq", 0}}, "save_freq"},
      {"TensorBoard", {{"update_freq", "often"}}, "update_freq"},
      {"TensorBoard", {{"write_images", true}}, "write_images is supported only as false"},
      {"TensorBoard", {{"log_dir", ""}}, "log_dir is empty"},
      {"CSVLogger", {{"filename", "a.csv"}, {"separator", "."}}, "separator must be"},
      {"CSVLogger", {{"filename", "a.csv"}, {"separator", ""}}, "separator must be"},
      {"LambdaCallback", {}, "only a C++ program"},
      {"LearningRateScheduler", {{"schedule", 0.1}}, "schedule must be"},
      {"LearningRateScheduler", {{"schedule", "3"}}, "schedule must be"},
      {"LearningRateScheduler", {{"schedule", "3:0.1/2:0.5"}}, "schedule must be"},
      {"LearningRateScheduler", {{"schedule", "3:-1"}}, "schedule must be"},
      {"TimeHistory", {{"batch_size", 8}, {"log_steps", 0}}, "log_steps must be positive"},
  };
  for (const Case& c : cases) {
    EXPECT_TRUE(throws_with([&] { by_name(c.name, Config::dict(c.arguments)); }, {c.name, c.message}));
  }
}

TEST_P(Hooks, StepsPauseOnlyForCallbacksThatNeedIt) {
  const TemporaryFolder folder;
  const std::string model_file = folder.file("model.keras");
  const std::vector<std::pair<Ref<Callback>, bool>> cases = {
      {by_name("EarlyStopping"), false},
      {by_name("ReduceLROnPlateau"), false},
      {by_name("SwapEMAWeights"), false},
      {by_name("LearningRateScheduler", Config::dict({{"schedule", "0:1"}})), false},
      {by_name("CSVLogger", Config::dict({{"filename", folder.file("log.csv")}})), false},
      {by_name("ModelCheckpoint", Config::dict({{"filepath", model_file}})), false},
      {by_name("ModelCheckpoint", Config::dict({{"filepath", model_file}, {"save_freq", 2}})), true},
      {by_name("TensorBoard", Config::dict({{"log_dir", folder.path()}, {"write_steps_per_second", true}})), false},
      {by_name("TensorBoard", Config::dict({{"log_dir", folder.path()}, {"update_freq", "batch"}})), true},
      {script({1}), false},
      {LambdaCallback({.on_train_batch_end = [](int64_t, const Logs&) {}}), true},
      {by_name("TerminateOnNaN"), true},
  };
  for (size_t i = 0; i < cases.size(); ++i) {
    const auto& [callback, pauses] = cases[i];
    Sequential model = sliding_model({.use_ema = true});
    train(model, {callback}, {.validate = 1});
    model.predict(inputs(1), {.verbose = 0, .callbacks = {callback}});
    const CallbackList list({callback}, model, {});
    for (const Phase phase : {Phase::Train, Phase::Test, Phase::Predict}) {
      EXPECT_FALSE(list.wants_batch_begin(phase)) << i;
      EXPECT_EQ(list.wants_batch_end(phase), pauses && phase == Phase::Train) << i;
    }
  }
}

TEST_P(Hooks, LambdaCallbackHasEveryHook) {
  std::string calls;
  const auto note = [&](const char* name) { return [&calls, name](const auto&...) { calls += name; }; };
  const Ref lambda = LambdaCallback({note("e"), note("E"), note("f"), note("F"), note("b"), note("B"), note("t"),
                                     note("T"), note("v"), note("V"), note("p"), note("P"), note("q"), note("Q")});
  Sequential model = sliding_model();
  train(model, {lambda}, {.epochs = 2, .batches = 2, .validate = 2});
  model.predict(inputs(2), {.batch_size = 1, .verbose = 0, .callbacks = {lambda}});
  EXPECT_EQ(calls, "febBbBEebBbBtvVTEFpqQqQP");
}

TEST_P(Hooks, SchedulerSetsAndLogsTheRate) {
  const std::vector<std::pair<Ref<Callback>, std::vector<double>>> cases = {
      {LearningRateScheduler([](int64_t, double rate) { return rate / 2; }), {0.5, 0.25, 0.125, 0.0625}},
      {LearningRateScheduler([](int64_t epoch) { return static_cast<double>(epoch); }), {0, 1, 2, 3}},
      {by_name("LearningRateScheduler", Config::dict({{"schedule", "1:0.5/3:25e-2"}})), {1, 0.5, 0.5, 0.25}},
  };
  for (const auto& [scheduler, rates] : cases) {
    Sequential model = sliding_model();
    EXPECT_EQ(train(model, {scheduler}, {4})["learning_rate"], rates);
    EXPECT_EQ(weight_of(model), 1 - rates[0] - rates[1] - rates[2] - rates[3]);
  }
  for (const double bad : {kNaN, -1.0, 1e300}) {
    Sequential model = sliding_model();
    const Ref scheduler = LearningRateScheduler([=](int64_t) { return bad; });
    EXPECT_TRUE(throws_with([&] { train(model, {scheduler}); }, {"LearningRateScheduler", "for epoch 0"}));
    EXPECT_EQ(weight_of(model), 1);
  }
}

TEST_P(Hooks, TerminateOnNaNStopsAtTheBadBatch) {
  for (const float bad : {std::numeric_limits<float>::quiet_NaN(), std::numeric_limits<float>::infinity()}) {
    const auto run = [&](bool raise_error) {
      const Callbacks guard = {TerminateOnNaN({.raise_error = raise_error})};
      return sliding_model().fit(inputs(5), column({0, 0, bad, 0, 0}),
                                 {.batch_size = 1, .epochs = 3, .verbose = 0, .callbacks = guard, .shuffle = false});
    };
    const CapturedLog log;
    EXPECT_EQ(run(false).steps, 3);
    EXPECT_THAT(log.warnings, ElementsAre(HasSubstr("at batch 2")));
    EXPECT_TRUE(throws_with([&] { run(true); }, {"TerminateOnNaN", "at batch 2"}));
  }
  Sequential model = sliding_model();
  EXPECT_EQ(train(model, {TerminateOnNaN()}, {2, 3}).steps, 6);
}

/// Its weight goes 0, -1, -2, -3, and the average of that goes 0, -0.5, -1.25, -2.125.
Sequential averaging_model() { return sliding_model({.learning_rate = 1.0, .use_ema = true, .ema_momentum = 0.5}); }

TEST_P(Hooks, SwapValidatesWithAveragesAndTrainsWithout) {
  for (const bool on_epoch : {false, true}) {
    Sequential model = averaging_model();
    std::vector<double> seen;
    const Ref spy = LambdaCallback({.on_epoch_end = [&](int64_t, Logs&) { seen.push_back(weight_of(model)); }});
    const History history = train(model, {SwapEMAWeights({on_epoch}), spy}, {.epochs = 3, .validate = 1});
    EXPECT_THAT(history["loss"], ElementsAre(101, 100, 99));
    EXPECT_THAT(history["val_loss"], ElementsAre(100, 99.5, 98.75));
    EXPECT_THAT(seen, on_epoch ? ElementsAre(0.0, -0.5, -1.25) : ElementsAre(0.0, -1.0, -2.0));
    EXPECT_EQ(weight_of(model), -1.25);
  }
}

TEST_P(Hooks, SwapLeavesTheAveragesAfterAnEarlyStop) {
  Sequential model = averaging_model();
  const Ref swap = SwapEMAWeights({.swap_on_epoch = true});
  train(model, {swap, script({2, 1, 1, 1}), by_name("EarlyStopping")}, {4});
  EXPECT_EQ(weight_of(model), -1.25);
  EXPECT_THAT(train(model, {swap})["loss"], ElementsAre(98.75));
}

TEST_P(Hooks, SwapGivesTheWeightsBackAfterEvaluateAndPredict) {
  Sequential model = averaging_model();
  const Ref swap = SwapEMAWeights();
  EXPECT_EQ(model.predict(inputs(1), {.verbose = 0, .callbacks = {swap}}).leaf().item(), 1);
  for (int step = 0; step < 2; ++step) model.train_on_batch(inputs(1), targets(1));
  EXPECT_EQ(model.evaluate(inputs(1), targets(1), {.verbose = 0, .callbacks = {swap}})["loss"], 99.5);
  EXPECT_EQ(weight_of(model), -1);
  EXPECT_EQ(model.predict(inputs(1), {.verbose = 0, .callbacks = {swap}}).leaf().item(), -0.5);
  EXPECT_EQ(weight_of(model), -1);
  EXPECT_ANY_THROW(model.evaluate(inputs(1), {}, {.verbose = 0, .callbacks = {swap}}));
  EXPECT_EQ(weight_of(model), -1);
  const FitOptions no_targets{.verbose = 0, .callbacks = {swap}, .validation_data = {inputs(1), {}}};
  EXPECT_ANY_THROW(model.fit(inputs(1), targets(1), no_targets));
  EXPECT_EQ(weight_of(model), -2);

  Sequential plain = sliding_model();
  EXPECT_TRUE(throws_with([&] { train(plain, {swap}); }, {"SwapEMAWeights", "use_ema"}));
  EXPECT_EQ(weight_of(plain), 1);
}

}  // namespace
}  // namespace cornu::testing
