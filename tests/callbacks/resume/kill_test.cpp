// A run in child processes that die by SIGKILL. CORNU_TEST_KILLS says how often.

#include <cornu/trainer/checkpoint/manager.h>

#include "tests/callbacks/resume/runs.h"

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <iostream>
#include <random>
#include <sstream>

namespace cornu::testing {
namespace {

constexpr const char* kPlanVariable = "CORNU_TEST_LIFE";
/// No life lasts longer than this, which is also the length of an epoch.
constexpr int64_t kLongestLife = 8;

enum class Death : uint8_t { None, ByTimer, WhileResuming, AtByte };

/// The plan for one child.
struct Life {
  int64_t epochs = 0;
  Death death = Death::None;
  /// The step that sets the death going.
  int64_t step = 0;
  /// From 0 to 1: how far into the next step and its backup, into the start-up, or into the next file.
  double moment = 0;
  std::string folder;
};

/// Has the kernel kill this process after a time, wherever it is by then.
void die_after(std::chrono::duration<double> delay) {
  sigevent event{};
  event.sigev_notify = SIGEV_SIGNAL;
  event.sigev_signo = SIGKILL;
  timer_t timer{};
  const int64_t nanoseconds = std::chrono::duration_cast<std::chrono::nanoseconds>(delay).count() + 1;
  const itimerspec when{{}, {nanoseconds / 1'000'000'000, nanoseconds % 1'000'000'000}};
  ASSERT_EQ(timer_create(CLOCK_MONOTONIC, &event, &timer), 0);
  ASSERT_EQ(timer_settime(timer, 0, &when, nullptr), 0);
}

/// Has this process killed when a file grows past so many bytes.
void die_at_byte(rlim_t size) {
  ASSERT_NE(std::signal(SIGXFSZ, [](int) { static_cast<void>(std::raise(SIGKILL)); }), SIG_ERR);
  const rlimit limit{size, size};
  ASSERT_EQ(setrlimit(RLIMIT_FSIZE, &limit), 0);
}

class Reaper : public Callback {
 public:
  explicit Reaper(Life life) : life_(std::move(life)) {}

 private:
  void on_train_batch_end(int64_t /*batch*/, const Logs& /*logs*/) override {
    const auto now = std::chrono::steady_clock::now();
    const auto cycle = now - std::exchange(last_, now);
    if (life_.death == Death::None) return;
    if (++steps_ == kLongestLife) static_cast<void>(std::raise(SIGKILL));
    if (steps_ != life_.step) return;
    if (life_.death == Death::ByTimer) die_after(cycle * life_.moment);
    if (life_.death == Death::AtByte) {
      const CheckpointManager backups(life_.folder + "/backup");
      const size_t size = file_content(backups.path(backups.steps().back())).size();
      die_at_byte(static_cast<rlim_t>(static_cast<double>(size) * 0.9 * life_.moment));
    }
  }

  Life life_;
  int64_t steps_ = 0;
  std::chrono::steady_clock::time_point last_;
};

std::string train_to_the_end(int64_t seed, int64_t epochs, Callbacks callbacks) {
  const ScopedSetting setting({});
  const Ref<Sequential> model = noisy_model(seed, 32);
  callbacks.emplace_back(Meddler());
  const int64_t rows = (8 * kLongestLife) - 3;
  const History history = model->fit(inputs(rows), targets(rows),
                                     {.batch_size = 8,
                                      .epochs = epochs,
                                      .verbose = 0,
                                      .callbacks = callbacks,
                                      .validation_data = {inputs(8), targets(8)}});
  return history_bits(history) + state_bits(*model);
}

// The body of a child, which the test below runs.
TEST(KilledRun, DISABLED_Child) {
  const char* plan = std::getenv(kPlanVariable);
  ASSERT_NE(plan, nullptr);
  Life life;
  int death = 0;
  std::istringstream text(plan);
  std::getline(text >> life.epochs >> death >> life.step >> life.moment >> std::ws, life.folder);
  life.death = static_cast<Death>(death);

  const std::string backups = life.folder + "/backup";
  const int64_t seed = CheckpointManager(backups).steps().empty() ? kFirstSeed : getpid();
  const CapturedLog log;
  if (life.death == Death::WhileResuming) die_after(std::chrono::milliseconds(100) * life.moment);
  const std::string ending =
      train_to_the_end(seed, life.epochs, {callbacks::BackupAndRestore(backups, {.save_freq = 1}), Reaper(life)});
  EXPECT_THAT(log.warnings, ::testing::IsEmpty());
  put_file(life.folder + "/ending", ending);
}

/// Runs a child to its end, and returns its status as `waitpid` gives it.
int run_life(const Life& life) {
  std::ostringstream plan;
  plan << kPlanVariable << '=' << life.epochs << ' ' << static_cast<int>(life.death) << ' ' << life.step << ' '
       << life.moment << ' ' << life.folder;
  std::string variable = plan.str();
  std::vector<char*> environment = {variable.data()};
  for (char** entry = environ; *entry != nullptr; ++entry) {
    // Sharding, for one, would keep the child from running its test.
    if (!std::string_view(*entry).starts_with("GTEST_")) environment.push_back(*entry);
  }
  environment.push_back(nullptr);
  const pid_t child = fork();
  if (child == 0) {
    execle("/proc/self/exe", "child", "--gtest_filter=KilledRun.DISABLED_Child", "--gtest_also_run_disabled_tests",
           "--gtest_brief=1", nullptr, environment.data());
    _exit(127);
  }
  int status = -1;
  return child > 0 && waitpid(child, &status, 0) == child ? status : -1;
}

TEST(KilledRun, EndsWithTheBitsOfAnUninterruptedOne) {
  const char* asked = std::getenv("CORNU_TEST_KILLS");
  const int64_t kills = asked != nullptr ? std::stoll(asked) : 8;
  const TemporaryFolder folder;
  const int64_t epochs = kills + 1;
  const std::string expected = train_to_the_end(kFirstSeed, epochs, {});

  std::mt19937 dice(5);
  int64_t inside_a_save = 0;
  int64_t by_chance = 0;
  for (int64_t i = 0; i < kills; ++i) {
    const Death death = i % 8 == 3 ? Death::AtByte : i % 8 == 6 ? Death::WhileResuming : Death::ByTimer;
    const auto step = static_cast<int64_t>(2 + (dice() % 5));
    const int status = run_life({epochs, death, step, static_cast<double>(dice() % 1000) / 1000, folder.path()});
    ASSERT_TRUE(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL) << "life " << i << " ended with status " << status;
    if (death == Death::WhileResuming) continue;
    const auto temporary = [](const std::string& name) { return name.ends_with(".tmp"); };
    const int64_t left = std::ranges::count_if(folder_names(folder.file("backup")), temporary);
    EXPECT_THAT(left, ::testing::AnyOf(1, death == Death::AtByte ? 1 : 0));
    inside_a_save += left;
    if (death == Death::ByTimer) by_chance += left;
  }
  std::cout << kills << " kills: " << inside_a_save << " left a backup half written, " << by_chance
            << " of them by the timer\n";
  ASSERT_EQ(run_life({.epochs = epochs, .folder = folder.path()}), 0);
  EXPECT_EQ(file_content(folder.file("ending")), expected);
  EXPECT_THAT(folder_names(folder.path()), ::testing::ElementsAre("ending"));
}

}  // namespace
}  // namespace cornu::testing
