#pragma once
// The checks on each access that queued work makes: bounds, lifetime, and races with other streams and the host.

#include "tests/cuda_standin/driver/memory.h"

#include <span>
#include <string_view>
#include <vector>

namespace cornu::standin {

constexpr size_t kMaxStreams = 4096;

/// For each stream, how many of its operations are known to be complete.
class Clock {
 public:
  uint64_t operator[](size_t stream) const { return stream < ticks_.size() ? ticks_[stream] : 0; }
  void set(size_t stream, uint64_t tick);
  void merge(const Clock& other);
  bool covers(const Clock& other) const;

 private:
  std::vector<uint64_t> ticks_;
};

/// Pinned memory as it was when some work was queued.
struct Snapshot {
  const Allocation* allocation;
  uint64_t device_writes;
  Address begin;
  std::vector<std::byte> bytes;
};

/// The operation that is running.
struct Accessor {
  size_t stream = 0;
  int device = 0;
  const Clock* after = nullptr;  ///< All that is ordered before it. Its own tick is the next on its stream.
  std::span<const Snapshot> snapshots;
};

enum class Access : uint8_t { Read, Write };

void set_accessor(const Accessor& accessor);
/// Checks and records an access of the running operation.
void note_access(Address address, size_t size, Access access);
/// The live allocation that holds a range which `device` may use. `subject`, such as "matrix A", starts the message.
Allocation& allocation_holding(Address address, size_t size, int device, std::string_view subject);

}  // namespace cornu::standin
