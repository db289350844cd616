// The folder of an interrupted run, as format version 1 stored it, with every built-in callback that has state. It is
// never written again, so the run below must stay as it is. DISABLED_Write, run from the folder "tests", made it.

#include <cornu/callbacks/csv_logger.h>
#include <cornu/callbacks/early_stopping.h>
#include <cornu/callbacks/learning_rate_scheduler.h>
#include <cornu/callbacks/model_checkpoint.h>
#include <cornu/callbacks/reduce_lr_on_plateau.h>
#include <cornu/callbacks/swap_ema_weights.h>
#include <cornu/callbacks/tensor_board.h>
#include <cornu/callbacks/time_history.h>
#include <cornu/core/ops/ops.h>
#include <cornu/core/random/random.h>
#include <cornu/layers/core/dense.h>
#include <cornu/layers/normalization/batch_normalization.h>
#include <cornu/layers/regularization/dropout.h>
#include <cornu/trainer/checkpoint/record.h>
#include <cornu/trainer/metrics/auc.h>
#include <cornu/trainer/optimizers/adam.h>

#include "tests/callbacks/events.h"
#include "tests/callbacks/resume/runs.h"

#include <array>
#include <filesystem>
#include <sstream>

namespace cornu::testing {
namespace {

namespace fs = std::filesystem;

constexpr const char* kStoredRun = "callbacks/resume/version_1/run";
constexpr std::array kEventFolders = {"logs/train", "logs/validation", "times"};
constexpr const char* kStoredEvents = "events.out.tfevents.0";

/// The callbacks are given relative paths, since a backup holds some of them.
class WorkingFolder {
 public:
  explicit WorkingFolder(const std::string& path) { fs::current_path(path); }
  ~WorkingFolder() {
    std::error_code ignored;
    fs::current_path(before_, ignored);
  }
  WorkingFolder(const WorkingFolder&) = delete;
  WorkingFolder& operator=(const WorkingFolder&) = delete;

 private:
  fs::path before_ = fs::current_path();
};

/// Counts a second for each step, and logs a score that is best in epoch 1. So the rate is halved after epoch 3, and
/// the run stops after epoch 4.
struct Script : Callback {
  void on_train_batch_end(int64_t /*batch*/, const Logs& /*logs*/) override { ++seconds; }
  void on_epoch_end(int64_t epoch, Logs& logs) override {
    logs.set("score", std::array{5.0, 2.0, 4.0, 3.0, 6.0}.at(static_cast<size_t>(epoch)));
  }
  double seconds = 0;
};

/// One start of a program that takes four steps an epoch.
struct SampleProgram {
  void run(int64_t seed, int64_t interrupt_after = 0) {
    const WorkingFolder inside(folder.path());
    set_random_seed(seed);
    model = Sequential{layers::Dense(3, {.activation = "tanh", .kernel_regularizer = "l2"}),
                       layers::BatchNormalization({.momentum = 0.5}), layers::Dropout(0.25),
                       layers::Dense(1, {.activation = "sigmoid", .kernel_constraint = "max_norm"})};
    model->compile({.optimizer = optimizers::Adam(0.05, {.use_ema = true, .ema_momentum = 0.5}),
                    .loss = "binary_crossentropy",
                    .loss_weights = 2.0,
                    .metrics = {"mae", metrics::AUC({.num_thresholds = 5, .name = "auc"})}});
    const Callbacks all = {
        callbacks::BackupAndRestore("backup"),
        script,
        callbacks::SwapEMAWeights({.swap_on_epoch = true}),
        callbacks::LearningRateScheduler([](int64_t, double rate) { return rate * 0.9; }),
        callbacks::ReduceLROnPlateau({.monitor = "score", .factor = 0.5, .patience = 2, .mode = "min"}),
        callbacks::EarlyStopping({.monitor = "score", .patience = 3, .mode = "min", .restore_best_weights = true}),
        callbacks::ModelCheckpoint(
            "models/best.weights.h5",
            {.monitor = "score", .save_best_only = true, .save_weights_only = true, .mode = "min"}),
        callbacks::ModelCheckpoint("models/{epoch}-{batch}.weights.h5", {.save_weights_only = true, .save_freq = 5}),
        callbacks::CSVLogger("log.csv"),
        callbacks::TensorBoard({.log_dir = "logs", .update_freq = 5}),
        times,
        After::interrupt(interrupt_after)};
    const auto labels = [](int64_t rows) { return ops::cast(wave({rows, 1}, 2) > 0.0, DType::Float32); };
    model->fit(wave({16, 3}, 1), labels(16),
               {.batch_size = 4,
                .epochs = 9,
                .verbose = 0,
                .callbacks = all,
                .validation_data = {wave({4, 3}, 3), labels(4)},
                .shuffle = true});
  }

  TemporaryFolder folder;
  Ref<Sequential> model;
  Ref<Script> script = Script();
  Ref<callbacks::TimeHistory> times =
      callbacks::TimeHistory(4, 5, {.logdir = "times"}, [clock = script] { return clock->seconds; });
};

void expect_same_history(const History& actual, const History& expected) {
  EXPECT_EQ(actual.steps, expected.steps);
  ASSERT_EQ(actual.epoch, expected.epoch);
  for (const std::string& name : actual.logs.front().names()) {
    const std::vector<double> values = actual[name];
    EXPECT_TRUE(has_values(Tensor(values, {std::ssize(values)}), expected[name])) << name;
  }
}

void expect_same_times(const callbacks::TimeHistory& actual, const callbacks::TimeHistory& expected) {
  EXPECT_EQ(actual.global_steps(), expected.global_steps());
  EXPECT_EQ(actual.timestamp_log(), expected.timestamp_log());
  EXPECT_EQ(actual.epoch_runtime_log(), expected.epoch_runtime_log());
  EXPECT_EQ(actual.average_steps_per_second(), expected.average_steps_per_second());
  EXPECT_EQ(actual.first_batch_end_time(), expected.first_batch_end_time());
  EXPECT_EQ(actual.train_finish_time(), expected.train_finish_time());
}

/// The first cell of each line.
std::vector<std::string> first_column(const std::string& path) {
  std::vector<std::string> cells;
  std::istringstream text(file_content(path));
  for (std::string line; std::getline(text, line);) cells.push_back(line.substr(0, line.find(',')));
  return cells;
}

/// The steps that have this tag in the one event file of a folder.
Ints steps_of(const std::string& folder, const std::string& tag) {
  EXPECT_THAT(folder_names(folder), ::testing::ElementsAre(kStoredEvents));
  Ints steps;
  const Events events = read_events(folder);
  for (const auto& [step, value] : events.scalars.at(tag)) steps.push_back(step);
  return steps;
}

class StoredRun : public SettingTest {
 protected:
  void SetUp() override { fs::copy(kStoredRun, resumed_.folder.path(), fs::copy_options::recursive); }

  void expect_to_end_as_an_uncut_run(int64_t steps_left) {
    using ::testing::ElementsAre;
    SampleProgram uncut;
    uncut.run(kFirstSeed);
    resumed_.run(kFirstSeed + 1);
    EXPECT_EQ(resumed_.script->seconds, steps_left);
    EXPECT_THAT(log_.warnings, ::testing::IsEmpty());
    EXPECT_TRUE(state_is_close(*resumed_.model, *uncut.model));
    expect_same_history(resumed_.model->history(), uncut.model->history());
    expect_same_times(*resumed_.times, *uncut.times);

    const TemporaryFolder& folder = resumed_.folder;
    // Those of steps 15 and 20. The best model came before the backup.
    EXPECT_THAT(folder_names(folder.file("models")), ElementsAre("4-3.weights.h5", "5-4.weights.h5"));
    EXPECT_THAT(first_column(folder.file("log.csv")), ElementsAre("epoch", "0", "1", "2", "3", "4"));
    EXPECT_THAT(steps_of(folder.file("logs/train"), "batch_loss"), ElementsAre(5, 10, 15, 20));
    EXPECT_THAT(steps_of(folder.file("logs/validation"), "epoch_loss"), ElementsAre(0, 1, 2, 3, 4));
    EXPECT_THAT(steps_of(folder.file("times"), "steps_per_second"), ElementsAre(5, 10, 15, 20));
  }

  SampleProgram resumed_;
  CapturedLog log_;
};

CORNU_IN_EVERY_SETTING(StoredRun);

TEST_P(StoredRun, ResumesWithinAnEpoch) { expect_to_end_as_an_uncut_run(6); }

// Only then does SwapEMAWeights hold the model's own weights.
TEST_P(StoredRun, ResumesBetweenEpochs) {
  fs::remove(resumed_.folder.file("backup/step-14.ckpt"));
  expect_to_end_as_an_uncut_run(8);
}

/// The name of an event file holds that of the machine.
Config with_event_files_renamed(const Config& value) {
  if (value.is_string() && value.as_string().starts_with("events.out.tfevents.")) return kStoredEvents;
  if (!value.is_list() && !value.is_dict()) return value;
  Config renamed = value.is_list() ? Config::list() : Config::dict();
  for (size_t i = 0; i < value.items().size(); ++i) {
    Config item = with_event_files_renamed(value.items()[i]);
    value.is_list() ? renamed.push_back(std::move(item)) : renamed.set(value.keys()[i], std::move(item));
  }
  return renamed;
}

TEST(StoredRunSample, DISABLED_Write) {
  const fs::path stored = kStoredRun;
  if (exists(stored)) GTEST_SKIP() << stored << " is stored already";
  SampleProgram life;
  life.run(kFirstSeed, 14);
  ASSERT_TRUE(life.model->history().interrupted);
  const fs::path made = life.folder.path();
  create_directories(stored / "backup");
  for (const char* name : {"backup/step-12.ckpt", "backup/step-14.ckpt"}) {
    checkpoint::Record record = checkpoint::read_record(io::InputFile(made / name));
    record.sections = with_event_files_renamed(record.sections);
    checkpoint::write_record(stored / name, record);
  }
  for (const char* name : kEventFolders) {
    create_directories(stored / name);
    copy_file(made / name / folder_names(made / name).at(0), stored / name / kStoredEvents);
  }
  copy_file(made / "log.csv", stored / "log.csv");
}

}  // namespace
}  // namespace cornu::testing
