// A run that is cut after each of its steps in turn ends as one that never stopped.

#include <cornu/trainer/data/dataset.h>
#include <cornu/trainer/optimizers/adam.h>

#include "tests/callbacks/resume/runs.h"

namespace cornu::testing {
namespace {

Dataset::Generator generator_of(const Dataset& batches, int64_t pass) {
  return [batches, iterator = std::shared_ptr<BatchIterator>(batches.iterate(pass))] { return iterator->next(); };
}

/// The batches of a Dataset, without their number.
Dataset of_unknown_length(const Dataset& batches) {
  return Dataset::from_generator([batches](int64_t pass) { return generator_of(batches, pass); });
}

/// Freezes the first layer for the second epoch alone, and the batch normalization from then on.
class Freezer : public Callback {
  void on_epoch_end(int64_t epoch, Logs& /*logs*/) override {
    const std::vector<Layer::Child>& children = layer().children();
    if (epoch == 0) children[1].layer->set_trainable(false);
    if (epoch <= 1) children[0].layer->set_trainable(epoch == 1);
  }
};

enum class Data : uint8_t { Tensors, Source, ModelSeeded, UnknownLength, Endless };

/// A pass over the 10 rows has batches of 4, 4 and 2.
struct Scenario {
  const char* name;
  /// In the whole run.
  int64_t executions;
  Data data = Data::Tensors;
  int64_t epochs = 2;
  std::optional<int64_t> steps_per_epoch = std::nullopt;
  int64_t steps_per_execution = 1;
  int64_t initial_epoch = 0;
  bool freezes = false;
};

const std::vector<Scenario>& scenarios() {
  static const std::vector<Scenario> kAll = {
      {.name = "tensors", .executions = 6},
      {.name = "executions of two", .executions = 4, .steps_per_execution = 2},
      {.name = "short epochs", .executions = 4, .epochs = 4, .steps_per_epoch = 2, .initial_epoch = 1},
      {.name = "freezing", .executions = 9, .epochs = 3, .freezes = true},
      {.name = "source", .executions = 6, .data = Data::Source},
      {.name = "shuffled by the model's seed", .executions = 6, .data = Data::ModelSeeded},
      {.name = "unknown length", .executions = 5, .data = Data::UnknownLength, .epochs = 3, .steps_per_epoch = 2},
      {.name = "endless", .executions = 6, .data = Data::Endless, .steps_per_epoch = 5, .steps_per_execution = 2}};
  return kAll;
}

/// One start of a program. Returns how it ended, or nothing if it was cut.
std::optional<std::string> live(const Scenario& scenario, int64_t seed, Callbacks callbacks) {
  const Ref<Sequential> model = noisy_model(seed);
  if (scenario.freezes) {
    model->compile(
        {.optimizer = optimizers::Adam(0.01, {.use_ema = true, .gradient_accumulation_steps = 2}), .loss = "mse"});
    callbacks.emplace_back(Freezer());
  }
  model->set_steps_per_execution(scenario.steps_per_execution);
  callbacks.emplace_back(Meddler());
  FitOptions options{.epochs = scenario.epochs,
                     .verbose = 0,
                     .callbacks = callbacks,
                     .validation_data = {inputs(4), targets(4)},
                     .initial_epoch = scenario.initial_epoch,
                     .steps_per_epoch = scenario.steps_per_epoch};
  Dataset source = Dataset::from_tensors(inputs(10), targets(10)).shuffle({.seed = 3}).batch(4);
  if (scenario.data == Data::ModelSeeded) {
    model->set_shuffle_state({.seed = seed});
    source = Dataset::from_generator([model](int64_t pass) {
      const Dataset rows = Dataset::from_tensors(inputs(10), targets(10));
      return generator_of(rows.shuffle({.seed = model->shuffle_state().seed}).batch(4), pass);
    });
  }
  if (scenario.data == Data::UnknownLength) source = of_unknown_length(source);
  if (scenario.data == Data::Endless) source = source.repeat();
  if (scenario.data == Data::Tensors) options.batch_size = 4;
  try {
    const History history =
        scenario.data == Data::Tensors ? model->fit(inputs(10), targets(10), options) : model->fit(source, options);
    if (history.interrupted) return std::nullopt;
    return history_bits(history) + state_bits(*model);
  } catch (const Crash&) {
    return std::nullopt;
  }
}

class ExactResume : public SettingTest {
 protected:
  /// Restarts the run, with a fresh `cut` each time, until it ends as the uncut one did. Returns the number of cuts.
  int64_t cuts_survived(const Scenario& scenario, callbacks::BackupFrequency frequency, const After& cut) {
    const TemporaryFolder folder;
    const std::optional<std::string> expected = live(scenario, kFirstSeed, {});
    for (int64_t cuts = 0; cuts <= scenario.executions; ++cuts) {
      const std::optional<std::string> ending =
          live(scenario, kFirstSeed + cuts,
               {callbacks::BackupAndRestore(folder.file("b"), {.save_freq = frequency}), After(cut)});
      if (!ending) continue;
      EXPECT_EQ(ending, expected) << scenario.name;
      EXPECT_THAT(folder_names(folder.path()), ::testing::IsEmpty());
      EXPECT_THAT(log_.warnings, ::testing::Each(::testing::HasSubstr("the data ran out")));
      return cuts;
    }
    return -1;
  }

  CapturedLog log_;
};

INSTANTIATE_TEST_SUITE_P(All, ExactResume,
                         ::testing::Values(Setting{"cpu", Mode::Eager}, Setting{"cpu", Mode::Graph},
                                           Setting{"cpu", Mode::Jit}),
                         ::testing::PrintToStringParamName());

TEST_P(ExactResume, InterruptedAfterEveryExecution) {
  for (const Scenario& scenario : scenarios()) {
    EXPECT_EQ(cuts_survived(scenario, false, After::interrupt(1)), scenario.executions) << scenario.name;
  }
}

// Each life backs one execution up, and loses the next.
TEST_P(ExactResume, CrashedAfterEveryExecution) {
  for (const Scenario& scenario : scenarios()) {
    EXPECT_EQ(cuts_survived(scenario, 1, After::crash(2)), scenario.executions - 1) << scenario.name;
  }
}

// Each life backs at least one epoch up, and loses the start of the next.
TEST_P(ExactResume, CrashedInEveryEpoch) {
  for (const Scenario& scenario : scenarios()) {
    const int64_t epochs = scenario.epochs - scenario.initial_epoch;
    const int64_t longest_epoch = (scenario.executions + epochs - 1) / epochs;
    EXPECT_GE(cuts_survived(scenario, "epoch", After::crash(longest_epoch + 1)), 1) << scenario.name;
  }
}

}  // namespace
}  // namespace cornu::testing
