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
  /// A bit for each of its lots that some thread has begun.
  alignas(64) std::atomic<uint32_t> begun = 0;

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
  /// As a worker's, for the calling thread.
  alignas(64) std::atomic<uint32_t> begun = 0;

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

/// Holds the pool if it is free and has a worker for each part but the first.
std::unique_lock<std::mutex> hire(int parts) {
  std::unique_lock lock(pool().busy, std::defer_lock);
  if (parts > 1 && lock.try_lock() && !pool().grow_to(parts - 1)) lock.unlock();
  return lock;
}

void run_on_workers(int parts, FunctionRef<void(int)> task) {
  const auto helpers = static_cast<size_t>(parts - 1);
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

}  // namespace

void run_parts(int parts, FunctionRef<void(int)> task) {
  if (const std::unique_lock lock = hire(parts)) {
    run_on_workers(parts, task);
    return;
  }
  for (int part = 0; part < parts; ++part) task(part);
}

void run_lots(int parts, int lots_each, FunctionRef<void(int, int)> task) {
  if (lots_each == 1) {
    run_parts(parts, [&](int part) { task(part, part); });
    return;
  }
  const std::unique_lock lock = hire(parts);
  if (!lock) {
    for (int lot = 0; lot < parts * lots_each; ++lot) task(0, lot);
    return;
  }
  const auto begun = [&all = pool()](int part) -> auto& {
    return part == 0 ? all.begun : all.workers[part - 1]->begun;
  };
  for (int part = 0; part < parts; ++part) begun(part).store(0, std::memory_order_relaxed);
  std::mutex mutex;
  std::pair<int, std::exception_ptr> failure{parts * lots_each, nullptr};
  const auto claim = [&](int part, int owner, int index) {
    const uint32_t bit = 1U << static_cast<unsigned>(index);
    if ((begun(owner).load() & bit) != 0 || (begun(owner).fetch_or(bit) & bit) != 0) return;
    const int lot = (owner * lots_each) + index;
    try {
      task(part, lot);
    } catch (...) {
      const std::scoped_lock held(mutex);
      if (lot < failure.first) failure = {lot, std::current_exception()};
    }
  };
  run_on_workers(parts, [&](int part) {
    for (int index = 0; index < lots_each; ++index) claim(part, part, index);
    for (int other = 1; other < parts; ++other) {
      for (int index = lots_each - 1; index > 0; --index) claim(part, (part + other) % parts, index);
    }
  });
  if (failure.second) std::rethrow_exception(failure.second);
}

}  // namespace cornu::cpu
