#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace cornu {

/// Where the time of compiled steps went. Times are added up over threads, so they can exceed the wall time.
struct Profile {
  /// One kernel or library call of a program, or all those of one layer.
  struct Entry {
    /// The layer's path, with "/gradient" for its backward pass. A fused kernel counts for the layer of its first op.
    std::string layer;
    /// What the call does; empty in a layer's total.
    std::string kernel;
    int64_t calls = 0;
    double seconds = 0;
  };
  /// One thread's run of `kernels[kernel]` on one tile, in seconds since profiling began.
  struct Event {
    size_t kernel = 0;
    int thread = 0;
    double start = 0;
    double seconds = 0;
  };

  /// The slowest first.
  std::vector<Entry> kernels;
  std::vector<Entry> layers;
  /// The first events, up to the limit that the Profiler was given.
  std::vector<Event> events;
  double wall_seconds = 0;

  /// Both lists as text tables, each cut to `rows`.
  std::string table(size_t rows = 20) const;
  /// Writes the events, atomically, as Chrome's trace JSON, which Perfetto opens.
  void save_trace(const std::string& path) const;
};

/// Times every kernel that this thread runs, with the threads that help it, from now until `stop`.
///
///     Profiler profiler;
///     model.fit(x, y);
///     std::cout << profiler.stop().table();
///
/// It must be stopped or destroyed on the thread that made it, and a thread can have one at a time. A backend that has
/// no kernels to time, such as `reference`, is an error.
class Profiler {
 public:
  explicit Profiler(size_t most_events = 200000);
  ~Profiler();
  Profiler(const Profiler&) = delete;
  Profiler& operator=(const Profiler&) = delete;

  Profile stop();

 private:
  std::unique_ptr<class Recorder> recorder_;
};

}  // namespace cornu
