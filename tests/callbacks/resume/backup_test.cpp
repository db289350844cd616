// When backups are written and removed, what they refuse, and interruption.

#include <cornu/callbacks/by_name.h>
#include <cornu/core/ops/ops.h>
#include <cornu/trainer/checkpoint/manager.h>
#include <cornu/trainer/data/dataset.h>

#include "tests/callbacks/resume/runs.h"

#include <thread>

namespace cornu::testing {
namespace {

using callbacks::BackupAndRestore;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

/// Notes the hooks of a run that are not about batches.
class Diary : public Callback {
 public:
  void on_train_begin() override { text += params().resumed ? "resume " : "begin "; }
  void on_epoch_begin(int64_t epoch) override { text += "(" + std::to_string(epoch) + " "; }
  void on_epoch_end(int64_t epoch, Logs& /*logs*/) override {
    text += std::to_string(epoch) + ") ";
    if (at_epoch_end) at_epoch_end(model(), epoch);
  }
  void on_train_end(const Logs& logs) override { text += logs.contains("loss") ? "end" : "end without logs"; }
  void on_train_interrupted() override { text += "interrupted"; }
  void set_state(const CallbackState& /*state*/) override { text += "state "; }

  std::string text;
  std::function<void(Trainer&, int64_t)> at_epoch_end;
};

class Backup : public ::testing::Test {
 protected:
  /// Three steps an epoch.
  History fit(Callbacks callbacks, int64_t epochs = 3) const {
    return model_->fit(inputs(10), targets(10),
                       {.batch_size = 4, .epochs = epochs, .verbose = 0, .callbacks = std::move(callbacks)});
  }
  BackupAndRestore backup(const BackupAndRestore::Options& options = {}) const {
    return BackupAndRestore(path_, options);
  }
  Ints backed_up_steps() const { return CheckpointManager(path_).steps(); }
  void restart(int64_t seed = kFirstSeed + 1) {
    model_ = noisy_model(seed);
    diary_ = Diary();
  }
  std::string uncut_ending(int64_t epochs = 3) {
    restart(kFirstSeed);
    const std::string history = history_bits(fit({}, epochs));
    return history + state_bits(*model_);
  }
  std::string ending() const { return history_bits(model_->history()) + state_bits(*model_); }

  ScopedSetting setting_{{.mode = Mode::Graph}};
  TemporaryFolder folder_;
  std::string path_ = folder_.file("backup");
  Ref<Sequential> model_ = noisy_model(kFirstSeed);
  Ref<Diary> diary_ = Diary();
  CapturedLog log_;
};

TEST_F(Backup, IsWrittenAsOftenAsAsked) {
  struct Case {
    BackupAndRestore::Options options;
    int64_t steps_per_execution;
    Ints steps;
  };
  // The run dies after its 12th step. No callback has a batch hook, so steps are merged as far as the backups allow.
  const std::vector<Case> cases = {{{}, 1, {6, 9}},
                                   {{.save_freq = 5}, 1, {5, 10}},
                                   {{.save_freq = 5}, 2, {5, 11}},
                                   {{.save_freq = "batch"}, 1, {11, 12}},
                                   {{.save_freq = std::numeric_limits<int64_t>::max()}, 1, {}},
                                   {{.save_freq = false}, 1, {}},
                                   {{.double_checkpoint = false}, 1, {9}}};
  for (const Case& row : cases) {
    path_ += "+";
    restart();
    model_->set_steps_per_execution(row.steps_per_execution);
    diary_->at_epoch_end = [](Trainer&, int64_t epoch) {
      if (epoch == 3) throw Crash();
    };
    EXPECT_THROW(fit({backup(row.options), diary_}, 9), Crash);
    EXPECT_EQ(backed_up_steps(), row.steps);
  }
}

TEST_F(Backup, IsMadeByName) {
  const auto made = [&](const Config& frequency) {
    return callbacks::by_name("BackupAndRestore", Config::dict({{"backup_dir", path_}, {"save_freq", frequency}}));
  };
  EXPECT_THROW(fit({made(2), After::crash(6)}), Crash);
  EXPECT_THAT(backed_up_steps(), ElementsAre(2, 4));
  for (const Config& wrong : {Config(0), Config(true), Config("weekly")}) {
    EXPECT_TRUE(throws_with([&] { made(wrong); }, {"save_freq"}));
  }
  EXPECT_TRUE(throws_with([] { BackupAndRestore(""); }, {"backup_dir is empty"}));
  EXPECT_TRUE(throws_with([&] { fit({backup(), backup()}); }, {"only one callback"}));
}

TEST_F(Backup, AnInterruptionEndsNoEpochAndKeepsTheBackup) {
  const History cut = fit({backup(), diary_, After::interrupt(4)});
  EXPECT_TRUE(cut.interrupted);
  EXPECT_EQ(cut.steps, 4);
  EXPECT_THAT(cut.epoch, ElementsAre(0));
  EXPECT_EQ(diary_->text, "begin (0 0) (1 interrupted");
  EXPECT_FALSE(model_->interrupt_training);
  EXPECT_THAT(backed_up_steps(), ElementsAre(3, 4));

  restart();
  EXPECT_FALSE(fit({backup(), diary_}).interrupted);
  EXPECT_EQ(diary_->text, "resume state (1 state 1) (2 2) end");
}

TEST_F(Backup, AnInterruptionBetweenEpochsBeginsNoOther) {
  diary_->at_epoch_end = [](Trainer& model, int64_t) { model.interrupt_training = true; };
  for (const char* expected : {"begin (0 0) interrupted", "resume state (1 1) interrupted", "resume state (2 2) end"}) {
    diary_->text.clear();
    fit({backup({.save_freq = false}), diary_});
    EXPECT_EQ(diary_->text, expected);
    EXPECT_FALSE(model_->interrupt_training);
  }
  const std::string resumed = ending();
  EXPECT_EQ(resumed, uncut_ending());
}

TEST_F(Backup, AnInterruptionThatComesFirstIsNotLost) {
  model_->interrupt_training = true;
  EXPECT_EQ(fit({backup(), diary_}).steps, 0);
  EXPECT_EQ(diary_->text, "begin interrupted");
  EXPECT_THAT(backed_up_steps(), IsEmpty());
}

TEST_F(Backup, AnotherThreadInterruptsAnEndlessEpoch) {
  std::atomic<int> batches = 0;
  const Dataset source = Dataset::from_tensors(inputs(4), targets(4)).batch(4).repeat().map([&](Batch batch) {
    ++batches;
    return batch;
  });
  const std::jthread other([&](const std::stop_token& token) {
    while (batches < 5 && !token.stop_requested()) std::this_thread::yield();
    model_->interrupt_training = true;
  });
  const History cut = model_->fit(source, {.verbose = 0, .callbacks = {backup()}, .steps_per_epoch = int64_t{1} << 50});
  EXPECT_TRUE(cut.interrupted);
  EXPECT_THAT(backed_up_steps(), ElementsAre(cut.steps));
}

TEST_F(Backup, ARunThatEndedIsNotTrainedFurther) {
  // The first finishes, and the second is stopped within its second epoch.
  for (const int64_t stop_after : {99, 4}) {
    path_ += "+";
    restart();
    fit({backup({.save_freq = 5, .delete_checkpoint = false}), diary_,
         After(stop_after, [](Trainer& model) { model.stop_training = true; })});
    EXPECT_EQ(model_->history().steps, std::min<int64_t>(stop_after, 9));
    const std::string expected = ending();
    restart(stop_after);
    fit({backup(), diary_});
    EXPECT_EQ(diary_->text, "resume state end");
    EXPECT_EQ(ending(), expected);
    EXPECT_THAT(folder_names(folder_.path()), IsEmpty());
  }
}

TEST_F(Backup, AFinishedRunCanBeGivenMoreEpochs) {
  fit({backup({.delete_checkpoint = false})}, 2);
  restart();
  fit({backup()}, 4);
  const std::string resumed = ending();
  EXPECT_EQ(resumed, uncut_ending(4));
}

TEST_F(Backup, OtherFilesInTheFolderStay) {
  path_ = folder_.path();
  put_file(folder_.file("notes.txt"), "mine");
  fit({backup()});
  EXPECT_THAT(folder_names(path_), ElementsAre("notes.txt"));
}

TEST_F(Backup, ADamagedOneFallsBackAndTheRunIsStillExact) {
  EXPECT_THROW(fit({backup({.save_freq = 2}), After::crash(7)}), Crash);
  put_file(path_ + "/step-6.ckpt", file_content(path_ + "/step-6.ckpt").substr(0, 900));
  restart();
  EXPECT_THROW(fit({backup({.save_freq = 1}), After::crash(2)}), Crash);
  EXPECT_THAT(log_.warnings, ElementsAre(HasSubstr("Going back to step 4"), HasSubstr("set aside")));
  restart();
  fit({backup()});
  EXPECT_THAT(folder_names(folder_.path()), IsEmpty());
  const std::string resumed = ending();
  EXPECT_EQ(resumed, uncut_ending());
}

TEST_F(Backup, OneFromAnotherRunIsAnErrorThatSaysWhyAndLosesNothing) {
  fit({backup(), After::interrupt(4)});
  struct Case {
    std::vector<std::string> words;
    Ref<Sequential> model = noisy_model(8);
    int64_t rows = 10;
    FitOptions options = {.batch_size = 4, .epochs = 3};
  };
  const auto compiled = [](const CompileOptions& options) {
    Ref<Sequential> model = noisy_model(8);
    model->compile(options);
    return model;
  };
  const std::vector<Case> cases = {
      {.words = {"another model", "Dense", "units was 5, but is now 6"}, .model = noisy_model(8, 6)},
      {.words = {"another model", R"(activation was "tanh", but is now "relu")"}, .model = noisy_model(8, 5, "relu")},
      {.words = {"optimizer", "Adam", "SGD"}, .model = compiled({"sgd", "mse", {}, {"mae"}})},
      {.words = {"loss", "MeanSquaredError", "Huber"}, .model = compiled({"adam", "huber", {}, {"mae"}})},
      {.words = {"metric count"}, .model = compiled({"adam", "mse"})},
      {.words = {"number of rows was 10, but is now 11"}, .rows = 11},
      {.words = {"batch size was 4, but is now 2"}, .options = {.batch_size = 2, .epochs = 3}},
      {.words = {"shuffle was"}, .options = {.batch_size = 4, .epochs = 3, .shuffle = false}},
      {.words = {"steps_per_epoch was"}, .options = {.batch_size = 4, .epochs = 3, .steps_per_epoch = 2}},
      {.words = {"initial_epoch was"}, .options = {.batch_size = 4, .epochs = 3, .initial_epoch = 1}},
      {.words = {"reached epoch 2, but epochs is now 1"}, .options = {.batch_size = 4}}};
  for (Case row : cases) {
    row.model->build_for({kUnknown, 3});
    const Tensors before = row.model->get_weights();
    row.options.callbacks = {backup(), diary_};
    row.words.emplace_back("step-4.ckpt");
    EXPECT_TRUE(throws_with([&] { row.model->fit(inputs(row.rows), targets(row.rows), row.options); }, row.words));
    for (size_t i = 0; i < before.size(); ++i) EXPECT_TRUE(same_bits(row.model->get_weights()[i], before[i]));
    EXPECT_EQ(row.model->optimizer()->step_counter().value().item(), 0);
    EXPECT_EQ(row.model->shuffle_state().next_pass, 0);
  }
  EXPECT_EQ(diary_->text, "");
  EXPECT_THAT(backed_up_steps(), ElementsAre(3, 4));
}

TEST_F(Backup, AnotherSourceIsAnErrorAndAnotherOrderAWarning) {
  const auto resume = [&](const Dataset& source, Ref<Callback> other = Callback()) {
    restart();
    model_->fit(source, {.verbose = 0, .callbacks = {backup(), std::move(other)}});
  };
  const auto rows = [](int64_t count, int64_t seed = 1) {
    return Dataset::from_tensors(inputs(count), targets(count)).shuffle({.seed = seed});
  };
  resume(rows(12).batch(4), After::interrupt(2));
  EXPECT_TRUE(throws_with([&] { resume(rows(12).batch(5)); }, {"batch size was 4, but is now 5"}));
  EXPECT_TRUE(throws_with([&] { resume(rows(16).batch(4)); }, {"number of batches was 3, but is now 4"}));
  EXPECT_THAT(log_.warnings, IsEmpty());
  resume(rows(12, 2).batch(4));
  EXPECT_THAT(log_.warnings, ElementsAre(HasSubstr("give it a seed")));

  const auto counted = [](int64_t count) {
    return Dataset::from_generator([count](int64_t) -> Dataset::Generator {
      return
          [left = count]() mutable { return left-- > 0 ? std::optional(Batch{inputs(4), targets(4)}) : std::nullopt; };
    });
  };
  resume(counted(5), After::interrupt(3));
  EXPECT_TRUE(throws_with([&] { resume(counted(2)); }, {"had taken 3 batches", "only 2"}));
}

TEST_F(Backup, PlainCheckpointsAreNeitherResumedNorRemoved) {
  model_->build_for({kUnknown, 3});
  CheckpointManager(path_).save(*model_, 5);
  EXPECT_TRUE(throws_with([&] { fit({backup()}); }, {"plain checkpoint"}));
  EXPECT_THAT(backed_up_steps(), ElementsAre(5));
}

TEST_F(Backup, TwoLiveRunsCannotShareAFolder) {
  const auto second_run = [&](Trainer&) {
    const FitOptions options{.verbose = 0, .callbacks = {backup()}};
    EXPECT_TRUE(throws_with([&] { noisy_model(8)->fit(inputs(4), targets(4), options); }, {path_, "another run"}));
    throw Crash();
  };
  EXPECT_THROW(fit({backup(), After(4, second_run)}), Crash);
  EXPECT_THAT(backed_up_steps(), ElementsAre(3));
}

TEST_F(Backup, CallbacksMayComeAndGo) {
  fit({backup(), Meddler(), After::interrupt(4)});
  restart();
  fit({diary_, backup()});
  EXPECT_EQ(diary_->text, "begin (1 1) (2 2) end");
  EXPECT_THAT(log_.warnings, ElementsAre(HasSubstr("Meddler")));
}

TEST_F(Backup, ASettingThatChangedInTrainingMakesNoOtherModel) {
  struct Annealed : Layer {
    TensorTree call(const TensorTree& x, const CallOptions& /*options*/) override { return x.leaf() * heat; }
    Config get_config() const override { return Config::dict({{"heat", heat.value().item()}}); }
    Variable heat = add_weight("heat", {}, {.initializer = "ones"});
  };
  for (const bool interrupted : {true, false}) {
    model_ = noisy_model(kFirstSeed);
    model_->add(Annealed());
    EXPECT_EQ(fit({backup(), After::interrupt(interrupted ? 4 : 0)}).steps, interrupted ? 4 : 9);
  }
}

TEST_F(Backup, WarnsOnceThatItKnowsNoOptimizer) {
  struct OwnStep : Layer, Trainer {
    TensorTree call(const TensorTree& x, const CallOptions& /*options*/) override { return x; }
    TensorTree train_step(const Batch& data) override { return {{"loss", data.y.leaf()[0][0]}}; }
  } model;
  model.compile({.optimizer = nullptr});
  model.fit(inputs(4), targets(4), {.epochs = 2, .verbose = 0, .callbacks = {backup()}});
  EXPECT_THAT(log_.warnings, ElementsAre(HasSubstr("the backup holds none")));
}

TEST_F(Backup, ACallbackThatRefusesItsStateLeavesTheModelAlone) {
  struct Picky : Callback {
    void set_state(const CallbackState& state) override { state.config.as_int(); }
  };
  fit({backup(), Picky(), After::interrupt(4)});
  restart();
  EXPECT_TRUE(throws_with([&] { fit({backup(), Picky()}); }, {"restoring Picky"}));
  EXPECT_EQ(model_->optimizer()->step_counter().value().item(), 0);
  EXPECT_THAT(backed_up_steps(), ElementsAre(3, 4));
}

}  // namespace
}  // namespace cornu::testing
