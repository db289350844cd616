// The callbacks that watch a value: EarlyStopping, ReduceLROnPlateau and ModelCheckpoint.

#include <cornu/callbacks/by_name.h>
#include <cornu/callbacks/early_stopping.h>
#include <cornu/callbacks/model_checkpoint.h>
#include <cornu/callbacks/reduce_lr_on_plateau.h>
#include <cornu/trainer/saving/saving.h>

#include "tests/callbacks/scripted.h"
#include "tests/support/files.h"

#include <filesystem>
#include <numeric>

namespace cornu::testing {
namespace {

using callbacks::EarlyStopping;
using callbacks::ModelCheckpoint;
using callbacks::ReduceLROnPlateau;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

using Monitoring = SettingTest;
CORNU_IN_EVERY_SETTING(Monitoring);

TEST_P(Monitoring, EarlyStoppingFollowsItsArguments) {
  struct Case {
    EarlyStopping::Options options;
    std::vector<double> values;
    size_t epochs;
    /// The weight is minus the epoch that it comes from.
    double weight;
  };
  const std::vector<Case> cases = {
      {{}, {3, 2, 2, 1}, 3, -2},
      {{.patience = 2}, {3, 4, 2, 5, 6, 1}, 5, -4},
      {{.patience = 2, .restore_best_weights = true}, {3, 4, 2, 5, 6, 1}, 5, -2},
      // Patience never runs out.
      {{.patience = 9, .restore_best_weights = true}, {3, 1, 2, 2}, 4, -1},
      {{.min_delta = 1, .patience = 2}, {5, 4.5, 4, 0}, 3, -2},
      {{.min_delta = -1, .patience = 2}, {5, 4.5, 4, 0}, 3, -2},
      {{.min_delta = 1, .mode = "max"}, {1, 3, 3.5, 9}, 3, -2},
      {{.patience = 3, .baseline = 1}, {5, 4, 4, 0}, 3, -2},
      {{.patience = 2, .baseline = 4.5}, {5, 4, 4, 4, 0}, 4, -3},
      {{.restore_best_weights = true, .start_from_epoch = 2}, {0, 1, 5, 4, 6, 0}, 5, -3},
      {{.patience = 2, .restore_best_weights = true}, {kNaN, 2, kNaN, 3, 0}, 4, -1},
      {{.patience = 2, .mode = "max", .restore_best_weights = true}, {kNaN, kNaN, 1}, 2, -1},
  };
  for (const Case& c : cases) {
    SCOPED_TRACE(to_string(write_options(c.options)));
    Sequential model = sliding_model();
    EXPECT_EQ(train(model, {script(c.values), EarlyStopping(c.options)}, {std::ssize(c.values)}).epoch.size(),
              c.epochs);
    EXPECT_EQ(weight_of(model), c.weight);
  }
}

TEST_P(Monitoring, EarlyStoppingForgetsTheFitBefore) {
  Sequential model = sliding_model();
  const Ref stopping = EarlyStopping({.verbose = 1, .restore_best_weights = true});
  const CapturedLog log;
  train(model, {script({2, 1, 3, 0}), stopping}, {4});
  EXPECT_EQ(stopping->stopped_epoch(), 2);
  EXPECT_EQ(stopping->best_epoch(), 1);
  EXPECT_EQ(log.text, "Epoch 3: stopping early\nGoing back to the weights of the best epoch, 2\n");
  EXPECT_EQ(train(model, {script({9, 8, 7}), stopping}, {3}).epoch.size(), 3);
  EXPECT_EQ(stopping->best(), 7);
  EXPECT_EQ(stopping->stopped_epoch(), 0);
  EXPECT_EQ(weight_of(model), -4);
}

TEST_P(Monitoring, ReduceLROnPlateauFollowsItsArguments) {
  struct Case {
    ReduceLROnPlateau::Options options;
    std::vector<double> values;
    std::vector<double> rates;
  };
  const std::vector<Case> cases = {
      {{.factor = 0.5, .patience = 2}, {3, 3, 3, 3, 3, 3}, {1, 1, 1, 0.5, 0.5, 0.25}},
      {{.factor = 0.5, .patience = 2}, {3, 3, 2, 2, 1, 1}, {1, 1, 1, 1, 1, 1}},
      {{.factor = 0.5, .patience = 1, .cooldown = 2}, {3, 3, 3, 3, 3, 3}, {1, 1, 0.5, 0.5, 0.25, 0.25}},
      {{.factor = 0.5, .patience = 1, .min_lr = 0.375}, {3, 3, 3, 3, 3}, {1, 1, 0.5, 0.375, 0.375}},
      {{.factor = 0.5, .patience = 1, .min_lr = 2}, {3, 3, 3}, {1, 1, 1}},
      {{.factor = 0.5, .patience = 1, .min_delta = 1}, {3, 2.5, 1, 1}, {1, 1, 0.5, 0.5}},
      {{.factor = 0.5, .patience = 1}, {kNaN, 3, 2, 1}, {1, 0.5, 0.5, 0.5}},
  };
  for (const Case& c : cases) {
    SCOPED_TRACE(to_string(write_options(c.options)));
    const Ref plateau = ReduceLROnPlateau(c.options);
    for (int use = 0; use < 2; ++use) {
      Sequential model = sliding_model();
      EXPECT_EQ(train(model, {script(c.values), plateau}, {std::ssize(c.values)})["learning_rate"], c.rates);
      EXPECT_EQ(weight_of(model), 1 - std::accumulate(c.rates.begin(), c.rates.end(), 0.0));
    }
  }
}

TEST_P(Monitoring, AutoModeIsTheSameInEveryCallback) {
  const std::vector<std::pair<std::string, bool>> rising_is_better = {{"loss", false},
                                                                      {"val_loss", false},
                                                                      {"a_loss", false},
                                                                      {"a_mae", false},
                                                                      {"val_b_binary_accuracy", true},
                                                                      {"b_weighted_binary_accuracy", true}};
  for (const auto& [name, up] : rising_is_better) {
    SCOPED_TRACE(name);
    const TemporaryFolder folder;
    const CapturedLog quiet;
    FunctionModel model([](const TensorTree& x) { return TensorTree::list({x, x}); }, {"a", "b"});
    model.compile({.optimizer = optimizers::SGD(1.0),
                   .loss = "mse",
                   .metrics = {{"a", {"mae"}}, {"b", {"binary_accuracy"}}},
                   .weighted_metrics = {{"b", {"binary_accuracy"}}}});
    const Ref stopping = EarlyStopping({.monitor = name, .patience = 5});
    const Ref checkpoint = ModelCheckpoint(folder.file("best.weights.h5"),
                                           {.monitor = name, .save_best_only = true, .save_weights_only = true});
    model.fit(inputs(1), TensorTree::list({inputs(1), inputs(1)}),
              {.epochs = 2,
               .verbose = 0,
               .callbacks = {script({1, 2}, name), stopping, checkpoint,
                             ReduceLROnPlateau({.monitor = name, .factor = 0.5, .patience = 1})}});
    EXPECT_EQ(stopping->best(), up ? 2 : 1);
    EXPECT_EQ(checkpoint->best(), up ? 2 : 1);
    EXPECT_EQ(model.optimizer()->learning_rate().item(), up ? 1 : 0.5);
  }
}

TEST_P(Monitoring, AnUnknownModeOrDirectionIsAnErrorInEveryCallback) {
  const TemporaryFolder folder;
  for (const std::string name : {"EarlyStopping", "ReduceLROnPlateau", "ModelCheckpoint"}) {
    const auto run = [&](const char* monitor, const char* mode) {
      Config arguments = Config::dict({{"monitor", monitor}, {"mode", mode}});
      if (name == "ModelCheckpoint") {
        arguments.set("filepath", folder.file("best.keras"));
        arguments.set("save_best_only", true);
      }
      Sequential model = sliding_model();
      train(model, {script({1}, "score"), callbacks::by_name(name, arguments)});
    };
    EXPECT_TRUE(throws_with([&] { run("loss", "up"); }, {name, "mode must be", "up"}));
    EXPECT_TRUE(throws_with([&] { run("score", "auto"); }, {name, R"("score" should rise or fall)"}));
    EXPECT_TRUE(throws_with([&] { run("scor", "auto"); }, {name, R"("scor" is not in the logs)", "loss, score"}));
    run("score", "max");
  }
}

TEST_P(Monitoring, CheckpointNamesComeFromThePattern) {
  const TemporaryFolder folder;
  Sequential model = sliding_model();
  const std::string pattern = folder.file("runs/{{{epoch}}}/{epoch:02d}-{val_loss:.2f}.keras");
  train(model, {script({0.126, 3}), ModelCheckpoint(pattern)}, {2});
  EXPECT_THAT(folder_names(folder.file("runs")), ElementsAre("{1}", "{2}"));
  EXPECT_EQ(weight_of(*load_model(folder.file("runs/{1}/01-0.13.keras"))), 0);
  EXPECT_EQ(weight_of(*load_model(folder.file("runs/{2}/02-3.00.keras"))), -1);
}

TEST_P(Monitoring, CheckpointsCountBatchesAcrossEpochsAndExecutions) {
  struct Case {
    int64_t steps_per_execution;
    int64_t every;
    Course course;
    std::vector<std::pair<std::string, double>> saved;
  };
  const std::vector<Case> cases = {
      {1, 3, {2, 4}, {{"1-3", -2}, {"2-2", -5}}},
      {4, 8, {2, 8}, {{"1-8", -7}, {"2-8", -15}}},
      {4, 8, {3, 4}, {{"2-4", -7}}},
  };
  for (const Case& c : cases) {
    const TemporaryFolder folder;
    Sequential model = sliding_model();
    model.set_steps_per_execution(c.steps_per_execution);
    const std::string pattern = folder.file("{epoch}-{batch}.weights.h5");
    train(model, {ModelCheckpoint(pattern, {.save_weights_only = true, .save_freq = c.every})}, c.course);
    EXPECT_EQ(folder_names(folder.path()).size(), c.saved.size());
    for (const auto& [name, weight] : c.saved) {
      model.load_weights(folder.file(name + ".weights.h5"));
      EXPECT_EQ(weight_of(model), weight);
    }
  }
}

TEST_P(Monitoring, CheckpointKeepsItsBestBetweenFitsAndNeverSavesNaN) {
  const TemporaryFolder folder;
  Sequential model = sliding_model();
  const Ref checkpoint = ModelCheckpoint(folder.file("{epoch}.keras"), {.save_best_only = true});
  train(model, {script({kNaN, 3, 3, 2, kNaN}), checkpoint}, {5});
  EXPECT_THAT(folder_names(folder.path()), ElementsAre("2.keras", "4.keras"));
  train(model, {script({5, 4, 1}), checkpoint}, {3});
  EXPECT_THAT(folder_names(folder.path()), ElementsAre("2.keras", "3.keras", "4.keras"));
  EXPECT_EQ(weight_of(*load_model(folder.file("2.keras"))), -1);
}

TEST_P(Monitoring, CheckpointMustBeatItsThreshold) {
  const TemporaryFolder folder;
  Sequential model = sliding_model();
  const CapturedLog log;
  const ModelCheckpoint::Options options{.verbose = 1, .save_best_only = true, .initial_value_threshold = 2};
  train(model, {script({3, 1.5}), ModelCheckpoint(folder.file("{epoch}.keras"), options)}, {2});
  EXPECT_THAT(folder_names(folder.path()), ElementsAre("2.keras"));
  EXPECT_THAT(log.text, HasSubstr("Epoch 1: val_loss did not improve\nEpoch 2: val_loss improved to 1.5; saved"));
}

TEST_P(Monitoring, AnEpochWithoutTheValueSavesNothingAndSpendsNoPatience) {
  const TemporaryFolder folder;
  Sequential model = sliding_model();
  const CapturedLog log;
  const std::string pattern = folder.file("{epoch}-{val_loss:.0f}.keras");
  train(model, {ModelCheckpoint(pattern, {.save_best_only = true}), EarlyStopping()}, {.epochs = 5, .validate = 2});
  EXPECT_THAT(folder_names(folder.path()), ElementsAre("2-99.keras", "4-97.keras"));
  EXPECT_THAT(log.warnings, ElementsAre(HasSubstr("ModelCheckpoint"), HasSubstr("\"val_loss\" is not in the logs")));
}

TEST_P(Monitoring, ACheckpointThatFailsIsNoBest) {
  const TemporaryFolder folder;
  Sequential model = sliding_model();
  std::filesystem::create_directory(folder.file("2.keras"));
  const Ref checkpoint = ModelCheckpoint(folder.file("{epoch}.keras"), {.save_best_only = true});
  EXPECT_TRUE(throws_with([&] { train(model, {script({2, 1}), checkpoint}, {2}); }, {"2.keras"}));
  EXPECT_EQ(checkpoint->best(), 2);
  EXPECT_EQ(weight_of(*load_model(folder.file("1.keras"))), 0);
}

TEST(ModelCheckpoint, RefusesABadPathBeforeTraining) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"a.h5", R"(must end in ".keras")"},    {"{epoch.keras", "brace"}, {"epoch}.keras", "brace"},
      {"{epoch:{}}.keras", "brace"},          {"{}.keras", "no name"},   {"{loss:02d}.keras", "no format for loss"},
      {"{epoch:99999999d}.keras", "too wide"}};
  for (const auto& c : cases) {
    EXPECT_TRUE(throws_with([&] { make<ModelCheckpoint>(c.first); }, {"ModelCheckpoint", c.first, c.second}));
  }
  EXPECT_TRUE(throws_with([] { ModelCheckpoint("a.keras", {.save_weights_only = true}); }, {".weights.h5"}));

  const TemporaryFolder folder;
  Sequential model = sliding_model();
  const std::string file = put_file(folder.file("file"), "");
  EXPECT_TRUE(throws_with([&] { train(model, {ModelCheckpoint(file + "/{epoch}.keras")}); }, {file}));
  EXPECT_EQ(weight_of(model), 1);
  EXPECT_TRUE(throws_with([&] { train(model, {ModelCheckpoint(folder.file("{acc}.keras"))}); }, {"{acc}", "loss"}));
}

}  // namespace
}  // namespace cornu::testing
