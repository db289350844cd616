// Whole jobs, as mpirun starts and ends them.

#include <cornu/core/format.h>
#include <cornu/cornu.h>

#include "tests/support/files.h"
#include "tests/support/support.h"

#include <gmock/gmock.h>
#include <sys/wait.h>

#include <csignal>
#include <cstdlib>

namespace cornu::testing {
namespace {

using ::testing::HasSubstr;

Sequential job_model() {
  set_random_seed(5);
  Sequential model{Input({4}), layers::Dense(8, {.activation = "tanh"}), layers::Dropout(0.2), layers::Dense(1)};
  model.compile({.optimizer = optimizers::Adam(0.01), .loss = "mse"});
  return model;
}

Tensor job_inputs() { return random_tensor({50, 4}, 1); }
Tensor job_targets() { return random_tensor({50, 1}, 2); }

History train(Sequential& model, const Callbacks& callbacks) {
  const Dataset batches = Dataset::from_tensors(job_inputs(), job_targets()).shuffle({.seed = 1}).batch(8);
  return model.fit(batches, {.epochs = 3, .callbacks = callbacks});
}

/// What each rank of the jobs below runs, in their folder. Rank 1 meets its FATE at step 11.
TEST(Rank, DISABLED_Trains) {
  const std::string fate = std::getenv("FATE");
  const DataParallel ranks({.timeout_seconds = fate == "stalls" ? 3.0 : 300.0});
  Sequential model = job_model();
  const auto meet_fate = [&, steps = 0](int64_t, const Logs&) mutable {
    if (++steps != 11 || ranks.rank() != 1) return;
    if (fate == "throws") throw std::runtime_error("rank 1 gives up");
    if (fate == "exits") std::exit(0);
    if (fate == "dies") std::raise(SIGKILL);
    if (fate == "stalls") pause();
  };
  train(model, {callbacks::BackupAndRestore("backup", {.save_freq = 3}),
                callbacks::LambdaCallback({.on_train_batch_end = meet_fate})});
  model.save("trained.keras");
}

class Job : public ::testing::Test {
 protected:
  static constexpr int kTimedOut = 124;

  /// Returns the exit status.
  int launch(int ranks, const std::string& command, const std::string& fate = "") {
    const std::string line = strformat("cd '{}' && FATE={} timeout 100 '{}' -n {} {} >output 2>&1 </dev/null",
                                       folder_.path(), fate, CORNU_MPIEXEC, ranks, command);
    const int status = std::system(line.c_str());  // NOLINT(bugprone-command-processor): the line needs a shell.
    output_ = file_content(folder_.file("output"));
    return WEXITSTATUS(status);
  }

  void expect_trained_as(const Model& expected) const {
    const Tensors actual = load_model(folder_.file("trained.keras"))->get_weights();
    for (size_t i = 0; i < actual.size(); ++i) EXPECT_TRUE(all_close(actual[i], expected.get_weights()[i], 1e-4));
  }

  TemporaryFolder folder_;
  std::string output_;
  CapturedLog log_;
};

TEST_F(Job, FailsWithAnyRankAndResumesOnAnotherNumberOfThem) {
  const std::string trains = "'" CORNU_SELF "' --gtest_also_run_disabled_tests --gtest_filter=Rank.*";
  Sequential expected = job_model();
  train(expected, {});
  for (const auto& [fate, message] : {std::pair("throws", "rank 1 gives up"),
                                      {"exits", "rank 1"},
                                      {"dies", "signal 9"},
                                      {"stalls", "has waited 3 seconds"}}) {
    SCOPED_TRACE(fate);
    EXPECT_THAT(launch(2, trains, fate), ::testing::Not(::testing::AnyOf(0, kTimedOut)));
    EXPECT_THAT(output_, HasSubstr(message));
    ASSERT_EQ(launch(3, trains), 0) << output_;
    EXPECT_THAT(output_, HasSubstr("Resuming at step 3 of epoch 2"));
    expect_trained_as(expected);
  }
}

#ifdef CORNU_COMMAND
TEST_F(Job, TheCommandTakesAFlag) {
  job_model().save(folder_.file("model.keras"));
  data::save_npy(folder_.file("x.npy"), job_inputs());
  data::save_npy(folder_.file("y.npy"), job_targets());
  const std::string cornu = "'" CORNU_COMMAND "' ";
  for (const char* reading : {"--stream", "--no-stream"}) {
    const std::string fit =
        cornu + "fit model.keras --x x.npy --y y.npy --seed 1 --epochs 2 --batch-size 16 " + reading;
    ASSERT_EQ(launch(1, fit + " --output alone.keras"), 0) << output_;
    ASSERT_EQ(launch(3, fit + " --output trained.keras --data-parallel"), 0) << output_;
    EXPECT_EQ(output_.find("Epoch 1/2"), output_.rfind("Epoch 1/2"));
    expect_trained_as(*load_model(folder_.file("alone.keras")));
  }
  ASSERT_EQ(launch(2, cornu + "predict model.keras --x x.npy --output p.npy --data-parallel"), 0) << output_;
  EXPECT_TRUE(all_close(data::load_npy(folder_.file("p.npy")), job_model()(job_inputs())));
  ASSERT_EQ(launch(2, cornu + "bench model model.keras --runs 1 --report r.json --data-parallel"), 0) << output_;
  EXPECT_THAT(file_content(folder_.file("r.json")), ::testing::ContainsRegex("\"ranks\": ?2"));
}
#endif

}  // namespace
}  // namespace cornu::testing
