#include "tests/cuda_standin/driver/access.h"

#include "tests/cuda_standin/driver/call.h"

#include <algorithm>
#include <cstring>

namespace cornu::standin {
namespace {

// A stamp packs an operation's tick, its stream, and a bit for each byte of a cell that it touched.
constexpr int kStreamShift = 16;
constexpr int kTickShift = 28;
constexpr uint64_t kByteBits = 0xffff;

/// The shadow of as many bytes as it has.
struct Cell {
  uint64_t write;
  uint64_t read;
};

Accessor running;
uint64_t running_stamp = 0;

std::string_view verb(Access access) { return access == Access::Read ? "a read" : "a write"; }

size_t stream_of(uint64_t stamp) { return (stamp >> kStreamShift) % kMaxStreams; }

bool races(uint64_t earlier, uint64_t bytes) {
  return (earlier & bytes) != 0 && stream_of(earlier) != running.stream &&
         (earlier >> kTickShift) > (*running.after)[stream_of(earlier)];
}

[[noreturn, gnu::noinline]] void report_race(Address address, Access access, uint64_t earlier, Access earlier_access) {
  violate(CUDA_ERROR_LAUNCH_FAILED,
          "race between streams at {:#x}: no event orders {} on stream {} and {} on stream {}", address,
          verb(earlier_access), stream_of(earlier), verb(access), running.stream);
}

void stamp_cells(Address address, size_t size, Access access) {
  for (const Address end = address + size; address < end;) {
    const size_t first = address % sizeof(Cell);
    const size_t count = std::min(sizeof(Cell) - first, end - address);
    const uint64_t bytes = ((uint64_t{1} << count) - 1) << first;
    Cell& cell = *pointer_to<Cell>(address - first + AddressSpace::kSize);
    if (races(cell.write, bytes)) report_race(address, access, cell.write, Access::Write);
    if (access == Access::Write && races(cell.read, bytes)) report_race(address, access, cell.read, Access::Read);
    uint64_t& stamp = access == Access::Write ? cell.write : cell.read;
    stamp = ((stamp & ~kByteBits) == running_stamp ? stamp : running_stamp) | bytes;
    address += count;
  }
}

void check_unchanged(const Allocation& allocation, Address address, size_t size) {
  for (const Snapshot& snapshot : running.snapshots) {
    // If the device has written there since, a change need not be the host's.
    if (snapshot.allocation != &allocation || snapshot.device_writes != allocation.device_writes) continue;
    if (address < snapshot.begin || address + size > snapshot.begin + snapshot.bytes.size()) continue;
    if (std::memcmp(pointer_to(address), &snapshot.bytes[address - snapshot.begin], size) != 0) {
      violate(CUDA_ERROR_LAUNCH_FAILED, "the host changed pinned memory at {:#x} before this work had read it",
              address);
    }
  }
}

[[noreturn, gnu::noinline]] void report_bad_range(Address address, size_t size, int device, std::string_view subject) {
  const Allocation* allocation = address_space().find(address);
  const std::string range = fmt::format("{} of {} bytes at {:#x}", subject, size, address);
  if (allocation == nullptr) violate(CUDA_ERROR_ILLEGAL_ADDRESS, "{} is in neither device nor pinned memory", range);
  if (allocation->freed) violate(CUDA_ERROR_ILLEGAL_ADDRESS, "{} is in freed memory", range);
  if (!allocation->pinned && allocation->device != device) {
    violate(CUDA_ERROR_ILLEGAL_ADDRESS, "{} is on device {}, not {}", range, allocation->device, device);
  }
  violate(CUDA_ERROR_ILLEGAL_ADDRESS, "{} is out of bounds: at offset {} of an allocation of {} bytes", range,
          static_cast<int64_t>(address - allocation->begin), allocation->size);
}

}  // namespace

void Clock::set(size_t stream, uint64_t tick) {
  if (ticks_.size() <= stream) ticks_.resize(stream + 1);
  ticks_[stream] = tick;
}

void Clock::merge(const Clock& other) {
  for (size_t i = 0; i < other.ticks_.size(); ++i) set(i, std::max((*this)[i], other.ticks_[i]));
}

bool Clock::covers(const Clock& other) const {
  for (size_t i = 0; i < other.ticks_.size(); ++i) {
    if ((*this)[i] < other.ticks_[i]) return false;
  }
  return true;
}

void set_accessor(const Accessor& accessor) {
  running = accessor;
  running_stamp = (((*accessor.after)[accessor.stream] + 1) << kTickShift) | (accessor.stream << kStreamShift);
}

Allocation& allocation_holding(Address address, size_t size, int device, std::string_view subject) {
  Allocation* allocation = address_space().find(address);
  if (allocation == nullptr || allocation->freed || size > allocation->size ||
      address - allocation->begin > allocation->size - size || (!allocation->pinned && allocation->device != device)) {
    report_bad_range(address, size, device, subject);
  }
  return *allocation;
}

[[gnu::flatten]] void note_access(Address address, size_t size, Access access) {
  Allocation& allocation = allocation_holding(address, size, running.device, verb(access));
  stamp_cells(address, size, access);
  if (!allocation.pinned) return;
  if (access == Access::Write) {
    ++allocation.device_writes;
  } else {
    check_unchanged(allocation, address, size);
  }
}

}  // namespace cornu::standin
