#include <cornu/core/profile.h>
#include <cornu/layers/core/dense.h>
#include <cornu/trainer/models/sequential.h>
#include <cornu/trainer/saving/json.h>

#include "tests/support/support.h"

#include <algorithm>
#include <fstream>
#include <sstream>

namespace cornu::testing {
namespace {

using ProfileTest = SettingTest;
INSTANTIATE_TEST_SUITE_P(Cpu, ProfileTest,
                         ::testing::Values(Setting{"cpu", Mode::Eager}, Setting{"cpu", Mode::Graph},
                                           Setting{"cpu", Mode::Jit}),
                         ::testing::PrintToStringParamName());

/// Three steps of two layers.
Profile profile_of_fit(size_t most_events) {
  Sequential model({layers::Dense(200, {.name = "wi\"de"}), layers::Dense(7, {.name = "head"})}, {.name = "net"});
  model.compile({.optimizer = "adam", .loss = "mse"});
  model(random_tensor({1, 100}, 3));  // Or fit would build it with one more forward pass.
  Profiler profiler(most_events);
  model.fit(random_tensor({192, 100}, 1), random_tensor({192, 7}, 2), {.batch_size = 64, .verbose = 0});
  return profiler.stop();
}

TEST_P(ProfileTest, CountsEachKernelUnderItsLayer) {
  const Profile profile = profile_of_fit(100000);
  const auto calls = [&](const std::string& layer, const std::string& kernel) {
    const auto found = std::ranges::find_if(
        profile.kernels, [&](const auto& entry) { return entry.layer == layer && entry.kernel == kernel; });
    return found == profile.kernels.end() ? 0 : found->calls;
  };
  EXPECT_EQ(calls("net/head", "matmul 64x200 by 200x7"), 3) << profile.table(100);
  EXPECT_EQ(calls("net/head/gradient", "matmul 64x7 by 7x200 (transposed)"), 3) << profile.table(100);
  EXPECT_EQ(std::ranges::count(profile.layers, "optimizer", &Profile::Entry::layer), 1);
  EXPECT_TRUE(std::ranges::is_sorted(profile.kernels, std::greater(), &Profile::Entry::seconds));

  std::vector<double> sums(profile.kernels.size());
  for (const Profile::Event& event : profile.events) sums.at(event.kernel) += event.seconds;
  for (size_t i = 0; i < sums.size(); ++i) EXPECT_NEAR(sums[i], profile.kernels[i].seconds, 1e-9);
}

TEST_P(ProfileTest, TheTraceIsJsonWithTheFirstEvents) {
  const Profile profile = profile_of_fit(50);
  const TemporaryFolder folder;
  profile.save_trace(folder.file("trace.json"));
  std::ostringstream text;
  text << std::ifstream(folder.file("trace.json")).rdbuf();
  const Config trace = saving::parse_json(text.str());
  const std::vector<Config>& events = trace["traceEvents"].items();
  ASSERT_EQ(events.size(), 51);
  EXPECT_EQ(events.back()["ph"].as_string(), "X");
  EXPECT_EQ(events.back()["name"].as_string(), profile.kernels[profile.events.back().kernel].kernel);
  EXPECT_TRUE(std::ranges::any_of(std::span(events).subspan(1), [](const Config& event) {
    return event["cat"].as_string().starts_with("net/wi\"de");
  }));
}

TEST(Profile, TheTableGivesSharesAndFoldsTheRest) {
  const Profile profile{
      {{"a", "add", 2, 0.003}, {"", "mul", 1, 0.001}}, {{"a", "", 2, 0.003}, {"", "", 1, 0.001}}, {}, 0.01};
  const std::string table = profile.table(1);
  EXPECT_NE(table.find("3.000  75.0%         2  add  # a\n"), std::string::npos) << table;
  EXPECT_NE(table.find("1.000  25.0%         1  (1 more)\n"), std::string::npos) << table;
}

TEST(Profiler, RefusesMisuse) {
  {
    const ScopedSetting setting({"reference", Mode::Graph});
    EXPECT_TRUE(throws_with([] { Profiler(); }, {"reference", "no kernels"}));
  }
  const ScopedSetting setting({"cpu", Mode::Graph});
  Profiler profiler;
  EXPECT_TRUE(throws_with([] { Profiler(); }, {"already"}));
  EXPECT_TRUE(profiler.stop().kernels.empty());
  EXPECT_TRUE(throws_with([&] { profiler.stop(); }, {"stops once"}));
}

}  // namespace
}  // namespace cornu::testing
