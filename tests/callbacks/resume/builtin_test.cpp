// The built-in callbacks in a run that is restarted.

#include <cornu/callbacks/csv_logger.h>
#include <cornu/callbacks/early_stopping.h>
#include <cornu/callbacks/learning_rate_scheduler.h>
#include <cornu/callbacks/model_checkpoint.h>
#include <cornu/callbacks/reduce_lr_on_plateau.h>
#include <cornu/callbacks/simple_checkpoint.h>
#include <cornu/callbacks/swap_ema_weights.h>
#include <cornu/trainer/optimizers/adam.h>

#include "tests/callbacks/resume/runs.h"

#include <array>

namespace cornu::testing {
namespace {

/// Logs a score that is best in epoch 1, so that a patience of 3 stops the run after epoch 4.
class Scorer : public Callback {
  void on_epoch_end(int64_t epoch, Logs& logs) override {
    logs.set("score", std::array{5.0, 2.0, 4.0, 3.0, 6.0}.at(static_cast<size_t>(epoch)));
  }
};

class BuiltinCallbacks : public SettingTest {
 protected:
  /// A run of three steps an epoch. Returns how it ended, with what its files hold, or nothing if it crashed.
  static std::optional<std::string> live(const TemporaryFolder& folder, int64_t seed, const Callbacks& more) {
    const Ref<Sequential> model = noisy_model(seed);
    model->compile({.optimizer = optimizers::Adam(0.01, {.use_ema = true}), .loss = "mse"});
    const std::string best = folder.file("best.weights.h5");
    const CheckpointManager manager(folder.file("checkpoints"), {.max_to_keep = 2});
    Callbacks all = more;
    all.insert(
        all.end(),
        {Scorer(), callbacks::SwapEMAWeights({.swap_on_epoch = true}),
         callbacks::LearningRateScheduler([](int64_t, double rate) { return rate * 0.9; }),
         callbacks::ReduceLROnPlateau({.monitor = "score", .factor = 0.5, .patience = 2, .mode = "min"}),
         callbacks::EarlyStopping({.monitor = "score", .patience = 3, .mode = "min", .restore_best_weights = true}),
         callbacks::ModelCheckpoint(
             best, {.monitor = "score", .save_best_only = true, .save_weights_only = true, .mode = "min"}),
         callbacks::SimpleCheckpoint(manager), callbacks::CSVLogger(folder.file("log.csv"))});
    try {
      model->fit(inputs(10), targets(10), {.batch_size = 4, .epochs = 9, .verbose = 0, .callbacks = all});
    } catch (const Crash&) {
      return std::nullopt;
    }
    EXPECT_THAT(manager.steps(), ::testing::ElementsAre(12, 15));
    const std::string ending =
        history_bits(model->history()) + state_bits(*model) + file_content(folder.file("log.csv"));
    model->load_weights(best);
    EXPECT_EQ(model->optimizer()->step_counter().value().item(), 6);
    return ending + state_bits(*model);
  }

  TemporaryFolder folder_;
};

CORNU_IN_EVERY_SETTING(BuiltinCallbacks);

TEST_P(BuiltinCallbacks, KeepTheirStateAcrossEveryStep) {
  const std::optional<std::string> expected = live(TemporaryFolder(), kFirstSeed, {});
  std::optional<std::string> ending;
  int64_t lives = 0;
  for (; !ending && lives < 20; ++lives) {
    ending = live(folder_, kFirstSeed + lives,
                  {callbacks::BackupAndRestore(folder_.file("backup"), {.save_freq = 1}), After::crash(2)});
  }
  EXPECT_EQ(lives, 15);
  EXPECT_EQ(ending, expected);
}

TEST_P(BuiltinCallbacks, AWorseModelNeverReplacesTheBest) {
  const auto crash_after = [&](int64_t steps) {
    live(folder_, kFirstSeed,
         {callbacks::BackupAndRestore(folder_.file("backup"), {.save_freq = 100}), After::crash(steps)});
    return file_content(folder_.file("best.weights.h5"));
  };
  // The second life ends one epoch, which is worse than the best whether it is the first again or the third.
  const std::string best = crash_after(7);
  EXPECT_FALSE(best.empty());
  EXPECT_TRUE(crash_after(4) == best);
}

}  // namespace
}  // namespace cornu::testing
