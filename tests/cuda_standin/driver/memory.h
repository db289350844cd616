#pragma once
// Device memory and pinned host memory. Both come from one reserved range in which no address is used twice.

#include <bit>
#include <cstddef>
#include <cstdint>

namespace cornu::standin {

using Address = uintptr_t;

template <class T = std::byte>
T* pointer_to(Address address) {
  return std::bit_cast<T*>(address);
}

inline Address address_of(const void* pointer) { return std::bit_cast<Address>(pointer); }

/// The record outlives the memory.
struct Allocation {
  Address begin;
  size_t size;
  int device;
  bool pinned;
  bool freed = false;
  uint64_t device_writes = 0;  ///< Counted for pinned memory only.
};

/// Device memory fills the first half of the range, and pinned memory the second. A shadow of equal size follows.
struct AddressSpace {
  static constexpr size_t kSize = size_t{1} << 41;
  static constexpr size_t kPage = 4096;

  Address begin = 0;
  Allocation** pages = nullptr;

  bool holds(Address address) const { return address - begin < kSize; }
  /// The allocation, freed or not, that the address is in or near; or null.
  Allocation* find(Address address) const { return holds(address) ? pages[(address - begin) / kPage] : nullptr; }
};

const AddressSpace& address_space();
void reserve_address_space();

/// Lets this thread touch device memory while it lives. Any other touch ends the process with a message.
class OnDevice {
 public:
  OnDevice();
  ~OnDevice();
  OnDevice(const OnDevice&) = delete;
  OnDevice& operator=(const OnDevice&) = delete;
};

size_t device_memory();
void set_device_memory(size_t bytes);
size_t device_memory_in_use(int device);

}  // namespace cornu::standin
