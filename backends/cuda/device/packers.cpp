#include <cornu/backends/cuda/device/packers.h>
#include <cornu/core/gpu_threads.h>

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <thread>

namespace cornu::cuda {
namespace {

/// Waking a thread costs about as much as copying a tenth of this.
constexpr size_t kBytesPerPacker = size_t{512} << 10U;

/// Threads that help their callers, and sleep when there is nothing to do. It is never destroyed.
class Packers {
 public:
  void run(int shares, FunctionRef<void(int)> work) {
    int left = shares;
    std::unique_lock lock(mutex_);
    for (; helpers_ < shares - 1; ++helpers_) std::thread([this] { help(); }).detach();
    for (int share = 0; share < shares; ++share) tasks_.push_back({work, share, &left});
    changed_.notify_all();
    while (left > 0) take_task_or_sleep(lock);
  }

 private:
  struct Task {
    FunctionRef<void(int)> work;
    int share;
    int* left;
  };

  [[noreturn]] void help() {
    std::unique_lock lock(mutex_);
    while (true) take_task_or_sleep(lock);
  }

  void take_task_or_sleep(std::unique_lock<std::mutex>& lock) {
    if (tasks_.empty()) {
      changed_.wait(lock);  // NOLINT(bugprone-spuriously-wake-up-functions): both callers loop.
      return;
    }
    const Task task = tasks_.front();
    tasks_.pop_front();
    lock.unlock();
    task.work(task.share);
    lock.lock();
    if (--*task.left == 0) changed_.notify_all();
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Task> tasks_;
  int helpers_ = 0;
};

/// A GPU's own, or with -1 those that all share.
Packers& packers_of(int gpu) {
  static std::mutex mutex;
  static auto* const all = new std::map<int, Packers>;
  const std::scoped_lock lock(mutex);
  return (*all)[gpu];
}

}  // namespace

void pack_rows(int gpu, int64_t rows, size_t row_bytes, FunctionRef<void(int64_t, int64_t)> pack) {
  const GpuThreads settings = gpu_threads();
  const bool shared = settings.mode == GpuThreadMode::GpuShared;
  const int threads =
      settings.mode == GpuThreadMode::Global ? 1 : settings.threads_per_gpu * (shared ? settings.gpus : 1);
  const auto shares = static_cast<int>(std::clamp<size_t>(rows * row_bytes / kBytesPerPacker, 1, threads));
  if (shares == 1) {
    pack(0, rows);
    return;
  }
  packers_of(shared ? -1 : gpu).run(shares, [&](int share) {
    pack(rows * share / shares, rows * (share + 1) / shares);
  });
}

}  // namespace cornu::cuda
