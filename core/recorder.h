#pragma once

#include <cornu/core/function_ref.h>
#include <cornu/core/profile.h>

#include <chrono>
#include <map>
#include <tuple>

namespace cornu {

/// The backend's side of a Profiler.
class Recorder {
 public:
  using Clock = std::chrono::steady_clock;

  explicit Recorder(size_t most_events) : most_events_(most_events) {}

  /// That of this thread's Profiler, or null.
  static Recorder* current();

  /// The number under which a call's time is kept. `program` must never be used for another program, and a call with
  /// no layer of its own, as in an eager op, takes the present NameScope.
  size_t kernel_of(uint64_t program, const void* call, const std::string& layer, FunctionRef<std::string()> describe);
  /// Makes room for threads 0 to `threads - 1`. Call it, like `kernel_of`, before they start.
  void expect_threads(int threads);
  /// Each thread may call this with its own number.
  void record(int thread, size_t kernel, Clock::time_point start, Clock::time_point end);

  Profile finish() const;

 private:
  struct alignas(64) Lane {
    std::vector<double> seconds;
    std::vector<Profile::Event> events;
  };

  size_t most_events_;
  Clock::time_point start_ = Clock::now();
  std::vector<Profile::Entry> kernels_;
  std::map<std::tuple<uint64_t, const void*, std::string>, size_t, std::less<>> numbers_;
  std::vector<Lane> lanes_;
};

}  // namespace cornu
