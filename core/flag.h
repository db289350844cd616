#pragma once

#include <atomic>
#include <memory>

namespace cornu {

/// A switch on the host, such as `trainable`, that traced code may branch on. A program remembers each flag that its
/// trace read, and is used only while they have those values, so a change is never hidden by a cached program.
/// Copies share the switch.
class Flag {
 public:
  explicit Flag(bool value) : value_(std::make_shared<std::atomic<bool>>(value)) {}

  /// The value. Inside a trace, the program comes to depend on it.
  bool get() const;
  /// The value, with no effect on a trace.
  bool peek() const { return value_->load(std::memory_order_relaxed); }
  void set(bool value) const { value_->store(value, std::memory_order_relaxed); }
  const void* id() const { return value_.get(); }

 private:
  std::shared_ptr<std::atomic<bool>> value_;
};

}  // namespace cornu
