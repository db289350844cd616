#include <cornu/core/environment.h>
#include <cornu/core/fork.h>
#include <cornu/core/format.h>
#include <cornu/core/gpu_threads.h>
#include <cornu/core/settings.h>

#include <algorithm>
#include <mutex>
#include <optional>

namespace cornu {
namespace {

constexpr int kMostDataThreadsPerGpu = 8;

std::mutex gpu_threads_mutex;
std::optional<GpuThreads> chosen_gpu_threads;

GpuThreads gpu_threads_from_environment() {
  GpuThreads settings;
  const auto take = [](const char* name, auto& setting, auto parse) {
    if (!environment(name).empty()) setting = from_environment(name, parse);
  };
  take("CORNU_GPU_THREAD_MODE", settings.mode, parse_gpu_thread_mode);
  take("CORNU_THREADS_PER_GPU", settings.threads_per_gpu, parse_thread_count);
  take("CORNU_DATA_THREADS", settings.data_threads, parse_thread_count);
  return settings;
}

}  // namespace

std::string_view to_string(GpuThreadMode mode) {
  switch (mode) {
    case GpuThreadMode::Global: return "global";
    case GpuThreadMode::GpuPrivate: return "gpu_private";
    default: return "gpu_shared";
  }
}

GpuThreadMode parse_gpu_thread_mode(std::string_view name) {
  for (const GpuThreadMode mode : {GpuThreadMode::Global, GpuThreadMode::GpuPrivate, GpuThreadMode::GpuShared}) {
    if (name == to_string(mode)) return mode;
  }
  fail("unknown GPU thread mode \"{}\"; expected global, gpu_private or gpu_shared", name);
}

GpuThreads gpu_threads() {
  const Lock lock(gpu_threads_mutex);
  if (!chosen_gpu_threads) chosen_gpu_threads = gpu_threads_from_environment();
  GpuThreads settings = *chosen_gpu_threads;
  if (settings.data_threads == 0) {
    const int left = thread_count() - (settings.gpus * (settings.threads_per_gpu + 1));
    settings.data_threads = std::clamp(left, 1, settings.gpus * kMostDataThreadsPerGpu);
  }
  return settings;
}

void set_gpu_threads(const GpuThreads& settings) {
  const auto require = [](std::string_view name, int value, int least) {
    if (value < least || value > kMostThreads) {
      fail("set_gpu_threads: {} must be from {} to {}, got {}", name, least, kMostThreads, value);
    }
  };
  require("gpus", settings.gpus, 1);
  require("threads_per_gpu", settings.threads_per_gpu, 1);
  require("data_threads", settings.data_threads, 0);
  const Lock lock(gpu_threads_mutex);
  chosen_gpu_threads = settings;
}

}  // namespace cornu
