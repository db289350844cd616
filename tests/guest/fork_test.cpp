#include <cornu/core/jit.h>
#include <cornu/core/scope.h>
#include <cornu/trainer/data/dataset.h>

#include "tests/support/classifier.h"
#include "tests/support/support.h"

#include <sys/wait.h>
#include <unistd.h>

#include <thread>

namespace cornu::testing {
namespace {

enum class Outcome : uint8_t { Worked, Refused, Wrong, HungOrCrashed };

Outcome in_a_child(FunctionRef<bool()> work) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    Outcome outcome = Outcome::Wrong;
    try {
      if (work()) outcome = Outcome::Worked;
    } catch (const Error& error) {
      if (std::string_view(error.what()).find("fork") != std::string_view::npos) outcome = Outcome::Refused;
    }
    _exit(static_cast<int>(outcome));
  }
  int status = 0;
  return waitpid(child, &status, 0) == child && WIFEXITED(status) ? static_cast<Outcome>(WEXITSTATUS(status))
                                                                  : Outcome::HungOrCrashed;
}

class Fork : public ::testing::Test {
 protected:
  bool trains(Sequential model) const {
    return trains_and_reloads(model, folder.file(std::to_string(gettid()) + ".keras"));
  }

  ScopedSetting setting{{.backend = "cpu"}};
  TemporaryFolder folder;
};

TEST_F(Fork, AChildGoesOnWithItsParentsModel) {
  Sequential model = classifier();
  const Batch data = classifier_data();
  model.fit(data.x, data.y, {.verbose = 0});
  EXPECT_EQ(in_a_child([&] { return trains(std::move(model)) && trains(classifier()); }), Outcome::Worked);
}

TEST_F(Fork, AChildForkedDuringACallRefusesAndCanDropItsModels) {
  Sequential model = classifier();
  model.predict_on_batch(classifier_data().x);
  std::optional<Outcome> outcome;
  jit([&](const Tensor& x) {
    const OutsideTrace outside;
    outcome = in_a_child([&] { return trains(std::move(model)); });
    return x;
  })(Tensor(1.0F));
  EXPECT_EQ(outcome, Outcome::Refused);
}

TEST_F(Fork, NoChildHangsWhileAnotherThreadCompilesTrainsAndSaves) {
  ASSERT_TRUE(trains(classifier()));
  const std::jthread other([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) trains(classifier());
  });
  for (int i = 0; i < 60; ++i) {
    std::this_thread::sleep_for(std::chrono::milliseconds(i % 7));
    const Outcome outcome = in_a_child([&] { return trains(classifier()); });
    ASSERT_TRUE(outcome == Outcome::Worked || outcome == Outcome::Refused) << static_cast<int>(outcome);
  }
}

TEST_F(Fork, AChildCanDropABackgroundPassButNotReadIt) {
  auto pass = Dataset::from_tensors(classifier_data().x).batch(8).prefetch().iterate(0);
  ASSERT_TRUE(pass->next());
  EXPECT_EQ(in_a_child([&] { return std::exchange(pass, nullptr)->next().has_value(); }), Outcome::Refused);
  EXPECT_TRUE(pass->next());
}

}  // namespace
}  // namespace cornu::testing
