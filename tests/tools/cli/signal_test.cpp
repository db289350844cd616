// Signals a `cornu` child in the middle of `fit`.

#include <cornu/core/format.h>
#include <cornu/layers/normalization/batch_normalization.h>
#include <cornu/layers/regularization/dropout.h>

#include "tests/tools/cli/command.h"

#include <fcntl.h>
#include <spawn.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <filesystem>

namespace cornu::testing {
namespace {

const std::string kLongRun = "fit net.keras --x x.npy --y y.npy --batch-size 4 --epochs 300 --verbose 2 ";
const std::string kWithBackup = " --output t.keras --callback BackupAndRestore:backup_dir=backup,save_freq=false";

class Signals : public Command {
 protected:
  Signals() {
    Sequential net{Input({1}), layers::Dense(8), layers::BatchNormalization(), layers::Dropout(0.25), layers::Dense(1)};
    net.compile({.optimizer = "adam", .loss = "mse"});
    save_model(net, file("net.keras"));
    data::save_npy(file("x.npy"), random_tensor({40, 1}, 1));
    data::save_npy(file("y.npy"), random_tensor({40, 1}, 2));
  }

  /// Signals the run once its third epoch has begun. Its progress goes to a pipe that holds far less than all of it,
  /// so the run can't be over by then.
  Outcome interrupt(const std::string& arguments, int signal, int times = 1) const {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0 || fcntl(ends[0], F_SETPIPE_SZ, 4096) < 0)
      throw std::runtime_error("no pipe");
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
    std::array<std::string, 3> words{"sh", "-c", shell_line(arguments, "exec")};
    const std::array<char*, 4> argv{words[0].data(), words[1].data(), words[2].data(), nullptr};
    pid_t child = 0;
    if (posix_spawnp(&child, "sh", &actions, nullptr, argv.data(), environ) != 0) throw std::runtime_error("no shell");
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);

    std::string progress;
    for (char letter = 0; read(ends[0], &letter, 1) == 1;) {
      progress += letter;
      for (int i = 0; i < times && progress.ends_with("Epoch 3/"); ++i) kill(child, signal);
    }
    close(ends[0]);
    int status = 0;
    waitpid(child, &status, 0);
    return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, "", progress};
  }

  void expect_same_weights(const std::string& actual, const std::string& expected) const {
    const Tensors weights = load_model(file(actual))->get_weights();
    const Tensors wanted = load_model(file(expected))->get_weights();
    for (size_t i = 0; i < wanted.size(); ++i) EXPECT_TRUE(same_bits(weights[i], wanted[i])) << "weight " << i;
  }
};

TEST_F(Signals, WithoutABackupNothingIsWritten) {
  put_file(file("t.keras"), "old model");
  const std::vector<std::string> before = names();
  for (const auto& [signal, times] : {std::pair(SIGINT, 1), {SIGTERM, 1}, {SIGTERM, 2}}) {
    const Outcome outcome = interrupt(kLongRun + "--output t.keras --report r.json --plot p.svg", signal, times);
    EXPECT_EQ(outcome.status, 128 + signal);
    EXPECT_THAT(outcome.err, HasSubstr(signal == SIGINT ? "cornu: interrupted by SIGINT" : "by SIGTERM"));
    EXPECT_THAT(outcome.err, ::testing::AllOf(HasSubstr("not saved"), ::testing::Not(HasSubstr("Epoch 300/"))));
  }
  EXPECT_EQ(names(), before);
  EXPECT_EQ(file_content(file("t.keras")), "old model");
}

TEST_F(Signals, ARestartEndsAsTheUninterruptedRunDoes) {
  for (const auto& [flags, signal] : {std::pair("--seed 7", SIGINT), {"--seed 7 --stream", SIGTERM}}) {
    SCOPED_TRACE(flags);
    ASSERT_EQ(run(kLongRun + flags + " --output whole.keras --report whole.json").status, 0);
    std::filesystem::remove(file("t.keras"));
    const std::string arguments = strformat("{}{}{} --report t.json", kLongRun, flags, kWithBackup);
    EXPECT_EQ(interrupt(arguments, signal).status, 128 + signal);
    EXPECT_FALSE(std::filesystem::exists(file("t.keras")));
    const Outcome rest = run(arguments);
    ASSERT_EQ(rest.status, 0) << rest.err;
    EXPECT_THAT(rest.err, ::testing::Not(HasSubstr("Epoch 1/")));
    expect_same_weights("t.keras", "whole.keras");
    const auto history = [&](const char* name) { return nlohmann::json::parse(file_content(file(name)))["history"]; };
    EXPECT_EQ(history("t.json"), history("whole.json"));
  }
}

// Each process draws its own seed. The one that counts is the first's, which the trained model remembers.
TEST_F(Signals, WithoutASeedARestartGoesOnWithTheOneThatWasDrawn) {
  for (const std::string flags : {"--no-stream", "--stream"}) {
    SCOPED_TRACE(flags);
    EXPECT_EQ(interrupt(strformat("{}{}{}", kLongRun, flags, kWithBackup), SIGTERM).status, 128 + SIGTERM);
    ASSERT_EQ(run(strformat("{}{}{}", kLongRun, flags, kWithBackup)).status, 0);
    const Ref<Model> start = load_model(file("net.keras"));
    start->set_shuffle_state({.seed = load_model(file("t.keras"))->shuffle_state().seed});
    save_model(*start, file("seeded.keras"));
    std::string whole = kLongRun + flags + " --output whole.keras";
    ASSERT_EQ(run(whole.replace(whole.find("net"), 3, "seeded")).status, 0);
    expect_same_weights("t.keras", "whole.keras");
  }
}

// The logs' folder takes the output's name, so the save fails only after the last epoch.
TEST_F(Signals, AFailedSaveKeepsTheBackup) {
  const std::string start = "fit net.keras --x x.npy --y y.npy --epochs 2 --seed 1 ";
  const std::string kept = start + "--callback BackupAndRestore:backup_dir=backup ";
  EXPECT_EQ(run(kept + "--output t.keras --callback TensorBoard:log_dir=t.keras").status, 1);
  EXPECT_THAT(run(kept + "--output rescued.keras").err, ::testing::Not(HasSubstr("Epoch ")));
  ASSERT_EQ(run(start + "--output whole.keras").status, 0);
  expect_same_weights("rescued.keras", "whole.keras");
  EXPECT_THAT(run(kept).err, HasSubstr("Epoch 1/2"));
}

}  // namespace
}  // namespace cornu::testing
