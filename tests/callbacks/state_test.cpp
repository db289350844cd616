// A run that crashes and is resumed leaves what an uninterrupted one does, whichever callbacks it has.

#include <cornu/callbacks/backup_and_restore.h>
#include <cornu/callbacks/csv_logger.h>
#include <cornu/callbacks/early_stopping.h>
#include <cornu/callbacks/learning_rate_scheduler.h>
#include <cornu/callbacks/model_checkpoint.h>
#include <cornu/callbacks/reduce_lr_on_plateau.h>
#include <cornu/callbacks/swap_ema_weights.h>
#include <cornu/callbacks/tensor_board.h>
#include <cornu/callbacks/time_history.h>
#include <cornu/trainer/saving/saving.h>

#include "tests/callbacks/events.h"
#include "tests/callbacks/scripted.h"
#include "tests/support/files.h"

namespace cornu::testing {
namespace {

/// All that a run leaves behind.
struct Outcome {
  double weight = 0;
  std::vector<Logs> history;
  std::string table;
  std::map<std::string, double> checkpoints;
  std::vector<std::map<std::string, Series>> events;
  std::vector<callbacks::BatchTimestamp> timestamps;
  std::vector<double> epoch_seconds;
};

/// Runs with new objects, as a new process would. It throws at the end of the batch or epoch `crash_at`, counted
/// together from 1. A step takes a second of `time`.
Outcome run_in(const TemporaryFolder& folder, const callbacks::BackupFrequency& backups, int64_t crash_at,
               double time) {
  const auto count = [&](const auto&...) {
    if (--crash_at == 0) throw StateError("crash");
  };
  const Ref timer = callbacks::TimeHistory(1, 2, {.logdir = folder.file("times")}, [&] { return time; });
  const Callbacks all = {
      callbacks::LambdaCallback({.on_train_batch_end = [&](int64_t, const Logs&) { time += 1; }}),
      script({5, 3, 4, 4, 4, 4, 4, 0}, "score"),
      callbacks::SwapEMAWeights({.swap_on_epoch = true}),
      callbacks::LearningRateScheduler([](int64_t, double rate) { return rate * 0.75; }),
      callbacks::ReduceLROnPlateau({.monitor = "score", .factor = 0.5, .patience = 2, .mode = "min", .cooldown = 2}),
      callbacks::EarlyStopping({.monitor = "score", .patience = 5, .mode = "min", .restore_best_weights = true}),
      callbacks::ModelCheckpoint(folder.file("saved/best.keras"),
                                 {.monitor = "score", .save_best_only = true, .mode = "min"}),
      callbacks::ModelCheckpoint(folder.file("saved/{epoch}-{batch}.keras"), {.save_freq = 10}),
      callbacks::CSVLogger(folder.file("log.csv")),
      callbacks::TensorBoard({.log_dir = folder.path(), .update_freq = 2}),
      timer,
      callbacks::LambdaCallback({.on_epoch_end = count, .on_train_batch_end = count}),
      callbacks::BackupAndRestore(folder.file("backup"), {.save_freq = backups})};
  Sequential model = sliding_model({.learning_rate = 1.0, .use_ema = true, .ema_momentum = 0.5});

  Outcome outcome;
  outcome.history = train(model, all, {8, 3, 1}).logs;
  outcome.weight = weight_of(model);
  outcome.table = file_content(folder.file("log.csv"));
  for (const std::string& name : folder_names(folder.file("saved"))) {
    outcome.checkpoints[name] = weight_of(*load_model(folder.file("saved/" + name)));
  }
  for (const char* name : {"train", "validation", "times"}) {
    outcome.events.push_back(read_events(folder.file(name)).scalars);
  }
  outcome.timestamps = timer->timestamp_log();
  outcome.epoch_seconds = timer->epoch_runtime_log();
  return outcome;
}

TEST(CallbackState, AResumedRunLeavesWhatAnUninterruptedOneDoes) {
  const ScopedSetting setting({.mode = Mode::Graph});
  const CapturedLog log;
  const Outcome whole = run_in(TemporaryFolder(), false, 0, 0);
  ASSERT_EQ(whole.history.size(), 7);
  ASSERT_EQ(whole.checkpoints.size(), 3);
  ASSERT_EQ(whole.weight, whole.checkpoints.at("best.keras"));

  for (const callbacks::BackupFrequency& backups : std::vector<callbacks::BackupFrequency>{"epoch", 2}) {
    for (int64_t crash_at = 5; crash_at <= 28; ++crash_at) {
      SCOPED_TRACE(to_string(write_config(backups)) + ", crash at " + std::to_string(crash_at));
      const TemporaryFolder folder;
      ASSERT_TRUE(throws_with([&] { run_in(folder, backups, crash_at, 0); }, {"crash"}));
      const Outcome resumed = run_in(folder, backups, 0, 5000);
      EXPECT_EQ(resumed.weight, whole.weight);
      EXPECT_EQ(resumed.history, whole.history);
      EXPECT_EQ(resumed.table, whole.table);
      EXPECT_EQ(resumed.checkpoints, whole.checkpoints);
      EXPECT_EQ(resumed.events, whole.events);
      EXPECT_EQ(resumed.timestamps, whole.timestamps);
      ASSERT_EQ(resumed.epoch_seconds, whole.epoch_seconds);
    }
  }
  EXPECT_THAT(log.warnings, ::testing::IsEmpty());
}

}  // namespace
}  // namespace cornu::testing
