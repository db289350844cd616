#include <cornu/core/fork.h>
#include <cornu/core/format.h>
#include <cornu/trainer/data/stage.h>

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>
#include <tuple>
#include <utility>

namespace cornu::data {
namespace {

class BackgroundIterator final : public BatchIterator {
 public:
  BackgroundIterator(Iterator input, std::function<Batch(Batch)> function, int threads, int64_t ahead)
      : input_(std::move(input)), function_(std::move(function)), ahead_(ahead) {
    for (int i = 0; i < threads; ++i) workers_.emplace_back([this](const std::stop_token& stop) { work(stop); });
  }
  ~BackgroundIterator() override {
    for (std::jthread& worker : workers_) worker.request_stop();
  }
  BackgroundIterator(const BackgroundIterator&) = delete;
  BackgroundIterator& operator=(const BackgroundIterator&) = delete;

  std::optional<Batch> next() override {
    if (delivered_all_) return std::nullopt;
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return !slots_.empty() && slots_.front().ready; });
    Slot slot = std::move(slots_.front());
    slots_.pop_front();
    changed_.notify_all();
    delivered_all_ = !slot.batch;
    if (slot.failure) std::rethrow_exception(slot.failure);
    return std::move(slot.batch);
  }

 private:
  /// An element, a failure, or with neither the end. Nothing follows the last two.
  struct Slot {
    std::optional<Batch> batch;
    std::exception_ptr failure;
    bool ready = false;
  };

  /// Runs `make` without the lock, and puts what it gives or throws in the slot.
  static void fill(Slot& slot, std::unique_lock<std::mutex>& lock, FunctionRef<std::optional<Batch>()> make) {
    lock.unlock();
    try {
      slot.batch = make();
    } catch (...) {
      slot.batch.reset();
      slot.failure = std::current_exception();
    }
    lock.lock();
  }

  void work(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    const auto may_read = [&] { return ended_ || (!reading_ && std::ssize(slots_) < ahead_); };
    while (changed_.wait(lock, stop, may_read) && !ended_ && !stop.stop_requested()) {
      Slot& slot = slots_.emplace_back();  // A deque keeps its address, and it is not removed before it is ready.
      reading_ = true;
      fill(slot, lock, [&] { return input_->next(); });
      reading_ = false;
      if (slot.batch && function_) {
        changed_.notify_all();
        fill(slot, lock, [&]() -> std::optional<Batch> { return function_(std::move(*slot.batch)); });
      }
      ended_ = ended_ || !slot.batch;
      slot.ready = true;
      changed_.notify_all();
    }
  }

  Iterator input_;
  std::function<Batch(Batch)> function_;
  int64_t ahead_;
  bool delivered_all_ = false;

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<Slot> slots_;
  bool reading_ = false;
  bool ended_ = false;

  std::vector<std::jthread> workers_;  ///< Last, so that they are joined before the rest is destroyed.
};

/// A forked child has none of the threads, so it may neither wait for them nor destroy what they were using.
class InThisProcess final : public BatchIterator {
 public:
  explicit InThisProcess(Iterator threads) : threads_(std::move(threads)) {}
  ~InThisProcess() override {
    if (depth_ != fork_depth()) std::ignore = threads_.release();
  }
  InThisProcess(const InThisProcess&) = delete;
  InThisProcess& operator=(const InThisProcess&) = delete;

  std::optional<Batch> next() override {
    if (depth_ != fork_depth()) {
      fail<StateError>("this pass over a dataset began before a fork, and its threads are gone; begin a new pass");
    }
    return threads_->next();
  }

 private:
  Iterator threads_;
  int depth_ = fork_depth();
};

}  // namespace

Iterator run_in_background(Iterator input, std::function<Batch(Batch)> function, int threads, int64_t ahead) {
  return std::make_unique<InThisProcess>(
      std::make_unique<BackgroundIterator>(std::move(input), std::move(function), threads, ahead));
}

}  // namespace cornu::data
