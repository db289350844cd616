#pragma once
// Queued work. Nothing runs until something that the host waits for depends on it.

#include "tests/cuda_standin/driver/access.h"

#include <functional>
#include <memory>
#include <string>

namespace cornu::standin {

/// One kernel, copy or library call.
struct Work {
  struct Range {
    Address begin;
    size_t size;
  };

  std::string name;
  std::function<void()> run;
  std::vector<const Allocation*> buffers = {};  ///< Those that its arguments point into.
  std::vector<Range> pinned_inputs = {};        ///< What the host must not change under it.
  std::shared_ptr<const bool> module_loaded = {};
};

/// What one call queues: a single work, or all of a graph's.
using Batch = std::shared_ptr<const std::vector<Work>>;

/// A new queue's number, which clocks and messages use.
size_t open_queue();
/// Its work still runs, and a later queue may take the number.
void close_queue(size_t queue);
/// Queues a batch after the queue's earlier work and all that the host has waited for.
void push(size_t queue, int device, Batch batch);
/// All that the queue's next batch comes after.
Clock& queue_clock(size_t queue);

/// Runs the work up to this time, without letting the host know.
void run_until(const Clock& time);
/// Runs it, and orders it before whatever is queued from now on.
void wait_until(const Clock& time);
bool has_run(const Clock& time);
void finish_all_queues();

}  // namespace cornu::standin
