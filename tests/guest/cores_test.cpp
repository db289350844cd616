#include <cornu/core/cores.h>

#include "tests/support/classifier.h"
#include "tests/support/files.h"
#include "tests/support/support.h"

#include <sched.h>
#include <unistd.h>

#include <filesystem>
#include <map>
#include <thread>

namespace cornu::testing {
namespace {

std::optional<int> quota_with(std::string_view groups, const std::map<std::string, std::string>& limits) {
  const TemporaryFolder root;
  const auto put = [&](const std::filesystem::path& path, std::string_view content) {
    std::filesystem::create_directories(path.parent_path());
    put_file(path, content);
  };
  put(root.file("proc/self/cgroup"), groups);
  for (const auto& [name, content] : limits) put(root.file("sys/fs/cgroup/" + name), content);
  return cpu_quota(root.path());
}

TEST(Cores, TheQuotaIsTheLeastOfAGroupAndThoseAboveIt) {
  EXPECT_EQ(quota_with("0::/\n", {{"cpu.max", "250000 100000\n"}}), 2);
  EXPECT_EQ(quota_with("0::/\n", {{"cpu.max", "50000 100000\n"}}), 1);
  EXPECT_EQ(quota_with("0::/a/b:c\n", {{"a/cpu.max", "300000 100000\n"}, {"a/b:c/cpu.max", "800000 100000\n"}}), 3);
  EXPECT_EQ(quota_with("0::/a/b\n", {{"a/cpu.max", "max 100000\n"}, {"a/b/cpu.max", "80000 10000\n"}}), 8);
  EXPECT_EQ(quota_with("5:cpuset:/job\n4:cpu,cpuacct:/not/seen/here\n",
                       {{"cpu,cpuacct/cpu.cfs_quota_us", "400000\n"}, {"cpu,cpuacct/cpu.cfs_period_us", "100000\n"}}),
            4);
}

TEST(Cores, ThereIsNoQuotaWithoutALimitThatCanBeRead) {
  EXPECT_EQ(quota_with("", {}), std::nullopt);
  EXPECT_EQ(quota_with("0::/a\n", {{"a/cpu.max", "max 100000\n"}, {"b/cpu.max", "100000 100000\n"}}), std::nullopt);
  EXPECT_EQ(quota_with("0::/\n", {{"cpu.max", "100000 0\n"}}), std::nullopt);
  EXPECT_EQ(quota_with("1:cpu:/\n", {{"cpu/cpu.cfs_quota_us", "-1\n"}, {"cpu/cpu.cfs_period_us", "100000\n"}}),
            std::nullopt);
}

TEST(Cores, AffinityCounts) {
  std::jthread([] {
    cpu_set_t one{};
    CPU_SET(sched_getcpu(), &one);
    ASSERT_EQ(sched_setaffinity(0, sizeof(one), &one), 0);
    EXPECT_EQ(usable_cores(), 1);
  }).join();
}

TEST(Cores, IdleThreadsSleep) {
  const ScopedSetting setting({.backend = "cpu", .threads = 3});
  const Batch data = classifier_data(256);
  classifier().train_on_batch(data.x, data.y);
  const std::vector<std::string> threads = folder_names("/proc/self/task");
  ASSERT_GT(threads.size(), 1);
  for (const std::string& thread : threads) {
    if (thread == std::to_string(gettid())) continue;
    const auto sleeps = [&] {
      return file_content("/proc/self/task/" + thread + "/stat").find(") S ") != std::string::npos;
    };
    for (int i = 0; i < 3000 && !sleeps(); ++i) std::this_thread::sleep_for(std::chrono::milliseconds(10));
    EXPECT_TRUE(sleeps());
  }
}

}  // namespace
}  // namespace cornu::testing
