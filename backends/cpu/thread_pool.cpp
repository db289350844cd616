#include <cornu/backends/cpu/machine.h>
#include <cornu/backends/cpu/thread_pool.h>

#include <pthread.h>

#include <atomic>
#include <chrono>
#include <csignal>
#include <exception>
#include <memory>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

namespace cornu::cpu {
namespace {

/// A counter that one thread raises and one waits for.
class alignas(64) Signal {
 public:
  void raise() {
    count_.fetch_add(1);
    if (asleep_.load()) count_.notify_one();
  }

  void wait_for(uint32_t count) {
    // Most waits end within microseconds. Past that the core is offered to others, and then given up.
    constexpr int kSpins = 256;
    constexpr auto kPatience = std::chrono::microseconds(500);
    const auto arrived = [&] { return count_.load(std::memory_order_acquire) == count; };
    for (int spin = 0; spin < kSpins; ++spin) {
      if (arrived()) return;
      spin_pause();
    }
    for (const auto start = std::chrono::steady_clock::now(); std::chrono::steady_clock::now() - start < kPatience;) {
      if (arrived()) return;
      std::this_thread::yield();
    }
    asleep_.store(true);
    count_.wait(count - 1);
    asleep_.store(false);
  }

 private:
  std::atomic<uint32_t> count_ = 0;
  std::atomic<bool> asleep_ = false;
};

struct Worker {
  Signal start;
  Signal done;
  const FunctionRef<void(int)>* task = nullptr;
  std::exception_ptr error;
  uint32_t given = 0;

  [[noreturn]] void serve(int part) {
    const FlushSubnormals flush;
    for (uint32_t taken = 1;; ++taken) {
      start.wait_for(taken);
      try {
        (*task)(part);
      } catch (...) {
        error = std::current_exception();
      }
      done.raise();
    }
  }
};

struct Pool {
  std::mutex busy;
  std::vector<std::unique_ptr<Worker>> workers;

  /// False if the system allows no more threads.
  bool grow_to(size_t count) {
    if (workers.size() >= count) return true;
    workers.reserve(count);
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    bool started = true;
    while (started && workers.size() < count) {
      try {
        auto worker = std::make_unique<Worker>();
        std::thread(&Worker::serve, worker.get(), static_cast<int>(workers.size()) + 1).detach();
        workers.push_back(std::move(worker));
      } catch (const std::system_error&) {
        started = false;
      }
    }
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
    return started;
  }
};

/// Never destroyed, since its threads never end. A forked child has none of them, and starts a pool of its own.
Pool& pool() {
  static Pool* current = [] {
    pthread_atfork(nullptr, nullptr, [] { current = new Pool; });
    return new Pool;
  }();
  return *current;
}

}  // namespace

void run_parts(int parts, FunctionRef<void(int)> task) {
  const auto helpers = static_cast<size_t>(parts - 1);
  std::unique_lock lock(pool().busy, std::defer_lock);
  if (helpers == 0 || !lock.try_lock() || !pool().grow_to(helpers)) {
    for (int part = 0; part < parts; ++part) task(part);
    return;
  }

  const auto& workers = pool().workers;
  for (size_t i = 0; i < helpers; ++i) {
    workers[i]->task = &task;
    ++workers[i]->given;
    workers[i]->start.raise();
  }
  std::exception_ptr error;
  try {
    task(0);
  } catch (...) {
    error = std::current_exception();
  }
  for (size_t i = 0; i < helpers; ++i) {
    workers[i]->done.wait_for(workers[i]->given);
    const std::exception_ptr theirs = std::exchange(workers[i]->error, nullptr);
    if (!error) error = theirs;
  }
  if (error) std::rethrow_exception(error);
}

}  // namespace cornu::cpu
