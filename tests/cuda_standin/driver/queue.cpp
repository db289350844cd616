#include "tests/cuda_standin/driver/queue.h"

#include "tests/cuda_standin/driver/call.h"

#include <algorithm>
#include <deque>

namespace cornu::standin {
namespace {

/// A real queue is finite too.
constexpr size_t kQueueDepth = 1024;

struct Operation {
  Batch batch;
  int device;
  Clock after;
  std::vector<Snapshot> snapshots;
};

struct Queue {
  bool open = false;
  Clock clock;
  std::deque<Operation> pending;
};

struct Timeline {
  std::deque<Queue> queues;
  Clock done;   ///< What has run.
  Clock known;  ///< What the host has waited for.
};

Timeline& timeline = *new Timeline;

std::vector<Snapshot> take_snapshots(const std::vector<Work>& works) {
  std::vector<Snapshot> snapshots;
  for (const Work& work : works) {
    for (const Work::Range& range : work.pinned_inputs) {
      const auto same = [&](const Snapshot& s) { return s.begin == range.begin && s.bytes.size() == range.size; };
      if (std::ranges::any_of(snapshots, same)) continue;
      const Allocation* allocation = address_space().find(range.begin);
      const std::byte* bytes = pointer_to(range.begin);
      snapshots.push_back({allocation, allocation->device_writes, range.begin, {bytes, bytes + range.size}});
    }
  }
  return snapshots;
}

void drop_pending_work() {
  for (Queue& queue : timeline.queues) {
    queue.pending.clear();
    timeline.done.merge(queue.clock);
  }
  timeline.known = timeline.done;
}

void run_next(size_t queue) {
  const Operation operation = std::move(timeline.queues[queue].pending.front());
  timeline.queues[queue].pending.pop_front();
  set_accessor({queue, operation.device, &operation.after, operation.snapshots});
  for (const Work& work : *operation.batch) {
    try {
      if (work.module_loaded && !*work.module_loaded) {
        violate(CUDA_ERROR_LAUNCH_FAILED, "its module was unloaded before it ran");
      }
      work.run();
    } catch (Failure& failure) {
      failure.message = fmt::format("{}, queued earlier: {}", work.name, failure.message);
      poison_driver(failure.status);
      drop_pending_work();
      throw;
    }
  }
  timeline.done.set(queue, timeline.done[queue] + 1);
}

}  // namespace

size_t open_queue() {
  const size_t queue = std::ranges::find(timeline.queues, false, &Queue::open) - timeline.queues.begin();
  if (queue == kMaxStreams) violate(CUDA_ERROR_OUT_OF_MEMORY, "{} streams were never destroyed", queue);
  if (queue == timeline.queues.size()) timeline.queues.emplace_back();
  timeline.queues[queue].open = true;
  return queue;
}

void close_queue(size_t queue) { timeline.queues[queue].open = false; }

Clock& queue_clock(size_t queue) { return timeline.queues[queue].clock; }

void push(size_t queue, int device, Batch batch) {
  auto& [open, clock, pending] = timeline.queues[queue];
  if (pending.size() == kQueueDepth) run_until(Clock(pending[kQueueDepth / 4].after));
  clock.merge(timeline.known);
  std::vector<Snapshot> snapshots = take_snapshots(*batch);
  pending.push_back({std::move(batch), device, clock, std::move(snapshots)});
  clock.set(queue, clock[queue] + 1);
}

bool has_run(const Clock& time) { return timeline.done.covers(time); }

void run_until(const Clock& time) {
  if (has_run(time)) return;
  const OnDevice on_device;
  std::vector<size_t> ready;
  while (!has_run(time)) {
    ready.clear();
    for (size_t i = 0; i < timeline.queues.size(); ++i) {
      if (timeline.done[i] < time[i] && has_run(timeline.queues[i].pending.front().after)) ready.push_back(i);
    }
    run_next(ready[random_bits() % ready.size()]);
  }
}

void wait_until(const Clock& time) {
  run_until(time);
  timeline.known.merge(time);
}

void finish_all_queues() {
  for (const Queue& queue : timeline.queues) run_until(queue.clock);
}

}  // namespace cornu::standin
