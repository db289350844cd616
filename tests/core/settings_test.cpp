#include <cornu/core/backend.h>
#include <cornu/core/code_cache.h>
#include <cornu/core/gpu_threads.h>

#include "tests/support/support.h"

#include <cstdlib>
#include <filesystem>
#include <fstream>

namespace cornu::testing {
namespace {

namespace fs = std::filesystem;

TEST(Settings, ABadValueIsRefusedAndChangesNothing) {
  const ScopedSetting setting({"reference", Mode::Graph, 3});
  EXPECT_TRUE(throws_with([] { set_backend("tpu"); }, {"unknown backend \"tpu\"", "cpu, cuda, reference"}));
  EXPECT_TRUE(throws_with([] { set_backend("cuda:-1"); }, {"unknown backend \"cuda:-1\"", "cuda:NUMBER"}));
  EXPECT_TRUE(throws_with([] { set_thread_count(0); }, {"thread count", "0"}));
  EXPECT_TRUE(throws_with([] { parse_mode("fast"); }, {"\"fast\"", "eager, graph or jit"}));
  EXPECT_EQ(backend_name(), "reference");
  EXPECT_EQ(thread_count(), 3);
}

TEST(Settings, DataThreadsAreWhatTheGpusLeave) {
  const auto data_threads = [](int cores, const GpuThreads& settings) {
    const ScopedSetting setting({"reference", Mode::Graph, cores});
    set_gpu_threads(settings);
    return gpu_threads().data_threads;
  };
  EXPECT_EQ(data_threads(8, {}), 5);
  EXPECT_EQ(data_threads(64, {}), 8);
  EXPECT_EQ(data_threads(64, {.gpus = 8, .threads_per_gpu = 4}), 24);
  EXPECT_EQ(data_threads(2, {.gpus = 4}), 1);
  EXPECT_EQ(data_threads(2, {.data_threads = 6}), 6);
  EXPECT_TRUE(throws_with([] { set_gpu_threads({.threads_per_gpu = 0}); }, {"threads_per_gpu", "from 1"}));
  EXPECT_EQ(gpu_threads().data_threads, 6);
  EXPECT_TRUE(throws_with([] { parse_gpu_thread_mode("own"); }, {"\"own\"", "gpu_private"}));
  set_gpu_threads({});
}

/// Prints the settings that a new process takes from one variable.
[[noreturn]] void report_settings(const char* variable, const char* value) {
  for (const char* name : {"CORNU_BACKEND", "CORNU_MODE", "CORNU_THREADS"}) unsetenv(name);
  setenv("CUDA_VISIBLE_DEVICES", "", 1);
  setenv(variable, value, 1);
  try {
    const std::string backend = backend_name();
    write_log(LogLevel::Progress,
              backend + " " + std::string(to_string(default_mode())) + " " + std::to_string(thread_count()) + " " +
                  std::string(to_string(gpu_threads().mode)) + " " + std::to_string(gpu_threads().threads_per_gpu) +
                  (tf32_allowed() ? " tf32" : " float32"));
  } catch (const Error& error) {
    write_log(LogLevel::Progress, error.what());
  }
  std::_Exit(0);
}

TEST(Settings, StartFromTheEnvironment) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto ends = ::testing::ExitedWithCode(0);
  EXPECT_EXIT(report_settings("CORNU_THREADS", "7"), ends, "cpu jit 7");
  EXPECT_EXIT(report_settings("CORNU_MODE", "eager"), ends, "cpu eager");
  EXPECT_EXIT(report_settings("CORNU_BACKEND", "reference"), ends, "reference jit");
  EXPECT_EXIT(report_settings("CORNU_BACKEND", "auto"), ends, "cpu jit");
  EXPECT_EXIT(report_settings("CORNU_GPU_THREAD_MODE", "global"), ends, "global 2");
  EXPECT_EXIT(report_settings("CORNU_THREADS_PER_GPU", "3"), ends, "gpu_private 3");
  EXPECT_EXIT(report_settings("CORNU_TF32", "1"), ends, " tf32");
  EXPECT_EXIT(report_settings("CORNU_TF32", ""), ends, " float32");
  EXPECT_EXIT(report_settings("CORNU_TF32", "yes"), ends, "CORNU_TF32: expected 0 or 1");
  EXPECT_EXIT(report_settings("CORNU_DATA_THREADS", "0"), ends, "CORNU_DATA_THREADS: expected a thread count");
  EXPECT_EXIT(report_settings("CORNU_BACKEND", "tpu"), ends, "CORNU_BACKEND: unknown backend \"tpu\"");
  EXPECT_EXIT(report_settings("CORNU_MODE", "fast"), ends, "CORNU_MODE: unknown mode \"fast\"");
  EXPECT_EXIT(report_settings("CORNU_THREADS", "2x"), ends, "CORNU_THREADS: expected a thread count");
}

class CodeCacheTest : public ::testing::Test {
 protected:
  CodeCacheTest() { set_cache_directory(path()); }
  ~CodeCacheTest() override { set_cache_directory(before_); }

  std::string path() const { return folder_.file("cache"); }
  fs::path only_entry() const { return fs::directory_iterator(path())->path(); }
  /// Whether the key had to be compiled.
  static bool compiles(const std::string& key, size_t limit = kCodeCacheBytes) {
    bool compiled = false;
    const auto compile = [&] {
      compiled = true;
      return key + std::string(1000, '!');
    };
    EXPECT_EQ(cached_code(key, compile, limit), key + std::string(1000, '!'));
    return compiled;
  }

 private:
  TemporaryFolder folder_;
  std::string before_ = cache_directory();
};

TEST_F(CodeCacheTest, CompilesEachKeyOnceInAPrivateFolder) {
  EXPECT_TRUE(compiles("a"));
  EXPECT_TRUE(compiles("b"));
  EXPECT_FALSE(compiles("a"));
  EXPECT_EQ(fs::status(path()).permissions(), fs::perms::owner_all);
}

TEST_F(CodeCacheTest, CompilesAgainAfterAnyDamage) {
  EXPECT_TRUE(compiles("key"));
  const auto size = static_cast<std::streamoff>(fs::file_size(only_entry()));
  for (const std::streamoff at : {std::streamoff{0}, std::streamoff{11}, std::streamoff{40}, size - 1}) {
    std::fstream(only_entry(), std::ios::in | std::ios::out).seekp(at).put('?');
    EXPECT_TRUE(compiles("key")) << at;
  }
  for (const std::streamoff length : {std::streamoff{0}, size - 1}) {
    fs::resize_file(only_entry(), length);
    EXPECT_TRUE(compiles("key")) << length;
  }
  fs::permissions(only_entry(), fs::perms::others_write, fs::perm_options::add);
  EXPECT_TRUE(compiles("key"));
  EXPECT_FALSE(compiles("key"));
}

TEST_F(CodeCacheTest, DropsTheLeastRecentlyUsedAndNothingElse) {
  EXPECT_TRUE(compiles("old"));
  fs::last_write_time(only_entry(), fs::file_time_type::clock::now() - std::chrono::hours(1));
  std::ofstream(path() + "/my_notes.code") << std::string(5000, 'x');
  EXPECT_TRUE(compiles("new", 2500));
  EXPECT_TRUE(compiles("newer", 2500));
  EXPECT_FALSE(compiles("new"));
  EXPECT_TRUE(compiles("old"));
  EXPECT_TRUE(fs::exists(path() + "/my_notes.code"));
}

TEST_F(CodeCacheTest, AnUnusableFolderOnlyCostsTime) {
  std::ofstream(path()) << "a file, not a folder";
  EXPECT_TRUE(compiles("a"));
  EXPECT_TRUE(compiles("a"));
}

}  // namespace
}  // namespace cornu::testing
