// The environment variables of version 0.1, which every later version must heed.

#include <cornu/core/gpu_threads.h>
#include <cornu/core/settings.h>

#include "tests/tools/cli/command.h"

namespace cornu::testing {
namespace {

using Environment01 = Command;

TEST_F(Environment01, ChoosesTheBackendAndTheMode) {
  const std::string evaluate = "evaluate line.keras --x x.npy --y y.npy --report r.json";
  const auto reported = [&](const std::string& variable, const std::string& key) {
    EXPECT_EQ(run(evaluate, variable).status, 0) << variable;
    return nlohmann::json::parse(file_content(file("r.json"))).value(key, "");
  };
  for (const std::string name : {"cpu", "reference"}) EXPECT_EQ(reported("CORNU_BACKEND=" + name, "backend"), name);
  for (const std::string name : {"eager", "graph", "jit"}) EXPECT_EQ(reported("CORNU_MODE=" + name, "mode"), name);
  EXPECT_EQ(reported("CUDA_VISIBLE_DEVICES= CORNU_BACKEND=auto", "backend"), "cpu");
}

TEST_F(Environment01, LimitsTheProcessor) {
  for (const std::string count : {"1", "3"}) {
    EXPECT_THAT(run("info", "CORNU_THREADS=" + count).out, HasSubstr("threads: " + count + "\n"));
  }
  EXPECT_THAT(run("info", "CORNU_MAX_ISA=baseline").out, HasSubstr("backend cpu: baseline"));
  EXPECT_THAT(run("info", "CORNU_MAX_ISA=avx2").out, ::testing::ContainsRegex("backend cpu: (avx2|baseline)"));
  EXPECT_THAT(run("info", "CORNU_MAX_ISA=avx512").out, ::testing::ContainsRegex("backend cpu: (avx|baseline)"));
}

TEST_F(Environment01, PlacesTheCodeCache) {
  const std::string fit = "fit line.keras --x x.npy --y y.npy --backend cpu --mode jit";
  const std::string clean = "env -u CORNU_CACHE_DIR -u XDG_CACHE_HOME HOME=\"$PWD/home\" ";
  const std::vector<std::string> before = names();
  EXPECT_EQ(run(fit, clean + "CORNU_CACHE_DIR=").status, 0);
  EXPECT_EQ(names(), before);
  const std::vector<std::pair<std::string, std::string>> released{
      {"CORNU_CACHE_DIR=\"$PWD/own\"", "own"}, {"XDG_CACHE_HOME=\"$PWD/xdg\"", "xdg/cornu"}, {"", "home/.cache/cornu"}};
  for (const auto& [variable, folder] : released) {
    EXPECT_EQ(run(fit, clean + variable).status, 0) << variable;
    EXPECT_FALSE(folder_names(file(folder)).empty()) << variable;
  }
}

/// The command shows these only on a GPU, so a new process asks the library. It exits with 0 if `holds` does.
[[noreturn]] void exit_by_setting(const char* variable, const char* value, bool (*holds)()) {
  setenv(variable, value, 1);
  std::_Exit(holds() ? 0 : 1);
}

TEST(GpuEnvironment01, SetsThePrecisionAndTheThreads) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto expect = [](const char* variable, const char* value, bool (*holds)()) {
    EXPECT_EXIT(exit_by_setting(variable, value, holds), ::testing::ExitedWithCode(0), "") << variable << '=' << value;
  };
  expect("CORNU_TF32", "0", [] { return !tf32_allowed(); });
  expect("CORNU_TF32", "1", [] { return tf32_allowed(); });
  expect("CORNU_GPU_THREAD_MODE", "global", [] { return gpu_threads().mode == GpuThreadMode::Global; });
  expect("CORNU_GPU_THREAD_MODE", "gpu_private", [] { return gpu_threads().mode == GpuThreadMode::GpuPrivate; });
  expect("CORNU_GPU_THREAD_MODE", "gpu_shared", [] { return gpu_threads().mode == GpuThreadMode::GpuShared; });
  expect("CORNU_THREADS_PER_GPU", "5", [] { return gpu_threads().threads_per_gpu == 5; });
  expect("CORNU_DATA_THREADS", "11", [] { return gpu_threads().data_threads == 11; });
}

}  // namespace
}  // namespace cornu::testing
