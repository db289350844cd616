#pragma once

#include <cornu/core/buffer.h>

#include <memory>

namespace cornu {

/// Steps that were handed to a device and may not have run yet. It serves one thread. What it is given must stay as it
/// is until the next `wait`, and data whose batches recur for as long as it lives.
class RunQueue {
 public:
  virtual ~RunQueue() = default;
  /// Returns when all the steps have run and their outputs are filled. If one failed a check this throws, and the
  /// variables are as they were before that step.
  virtual void wait() = 0;
};

/// An accelerator with memory of its own. A Buffer of that memory holds an address that the host can't follow.
/// Copies and steps take effect in the order of their calls. Any thread may use it.
class Device {
 public:
  virtual ~Device() = default;
  /// Running out is a BackendError that gives the sizes. The memory may be dropped while work on it is under way.
  virtual Buffer allocate(size_t size) const = 0;
  /// The host's bytes may change as soon as this returns.
  virtual void upload(const Buffer& host, const Buffer& memory) const = 0;
  /// Waits for the bytes.
  virtual void download(const Buffer& memory, const Buffer& host) const = 0;
  virtual void copy(const Buffer& from, const Buffer& to) const = 0;
  /// Waits for all that has been asked of it.
  virtual void wait() const = 0;
  virtual std::unique_ptr<RunQueue> make_queue() const = 0;
};

}  // namespace cornu
