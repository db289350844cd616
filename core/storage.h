#pragma once

#include <cornu/core/device.h>

#include <atomic>
#include <mutex>
#include <vector>

namespace cornu {

/// Bytes that may lie in several *places*: devices, and the host, which is the null device. A place gets its copy when
/// it first asks, and keeps that address. Bytes move only to a place that asks and is out of date.
class Storage {
 public:
  /// Takes over filled memory at `place`.
  explicit Storage(Buffer memory, const Device* place = nullptr);

  const Buffer& read(const Device* place);
  /// For changing some of the bytes, which puts all other places out of date.
  const Buffer& write(const Device* place);
  /// For replacing all of them.
  const Buffer& overwrite(const Device* place);

  /// A number that stays until the bytes are next written, and is then 0.
  uint64_t mark() const { return mark_.load(std::memory_order_relaxed); }
  void set_mark(uint64_t mark) { mark_.store(mark, std::memory_order_relaxed); }

 private:
  struct Copy {
    const Device* device = nullptr;
    Buffer memory;
    bool current = false;
  };

  Copy& any_copy(const Device* place);
  Copy& current_copy(const Device* place);
  const Buffer& keep_only(Copy& copy);
  /// The usual case, which takes no lock.
  bool stays_on_host(const Device* place) const { return place == nullptr && !has_left_host_.load(); }

  size_t size_;
  Copy host_;
  std::atomic<bool> has_left_host_;
  std::atomic<uint64_t> mark_ = 0;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Copy>> on_devices_;
};

/// Uninitialised memory at a place.
Buffer allocate_at(const Device* place, size_t size);
/// Copies between two buffers of one size at one place.
void copy_at(const Device* place, const Buffer& from, const Buffer& to);

}  // namespace cornu
