#include "tests/cuda_standin/driver/memory.h"

#include "tests/cuda_standin/driver/device.h"
#include "tests/cuda_standin/driver/entry_points.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstring>

namespace cornu::standin {
namespace {

constexpr size_t kDefaultDeviceMemory = size_t{4} << 30;
constexpr size_t kHalfSpace = AddressSpace::kSize / 2;
/// Unused addresses on each side of an allocation.
constexpr size_t kMargin = 32 << 10;
/// Allocations have the alignment that CUDA promises, and no more.
constexpr size_t kAllocationAlignment = 256;

AddressSpace space;
size_t device_extent = 0;  ///< How much of each half has been given out.
size_t pinned_extent = 0;
size_t memory_limit = kDefaultDeviceMemory;
std::array<size_t, kDeviceArchitectures.size()> bytes_in_use{};
/// A protection key opens device memory to one thread with one instruction. Without one, each stretch that the
/// thread touches is opened from the fault, since mprotect takes time for every page.
int protection_key = -1;
constexpr size_t kStretch = 256 << 10;
[[gnu::tls_model("initial-exec")]] thread_local volatile bool opens_on_fault = false;
struct sigaction earlier_fault_handler;

Address reserve(size_t bytes) {
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED) violate(CUDA_ERROR_OUT_OF_MEMORY, "can't reserve {} GiB of addresses", bytes >> 30);
  madvise(memory, bytes, MADV_DONTDUMP);
  madvise(memory, bytes, MADV_NOHUGEPAGE);
  return address_of(memory);
}

void on_fault(int, siginfo_t* info, void*) {
  if (const size_t offset = address_of(info->si_addr) - space.begin; offset < kHalfSpace) {
    void* stretch = pointer_to(space.begin + (offset / kStretch * kStretch));
    if (opens_on_fault && mprotect(stretch, kStretch, PROT_READ | PROT_WRITE) == 0) return;
    constexpr std::string_view kMessage = "CUDA stand-in: the host touched device memory\n";
    [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, kMessage.data(), kMessage.size());
  }
  // The instruction runs again, and faults into that handler.
  sigaction(SIGSEGV, &earlier_fault_handler, nullptr);
}

/// The bytes of the whole pages that hold an allocation.
size_t page_bytes(size_t size) {
  return (kAllocationAlignment + size + AddressSpace::kPage - 1) / AddressSpace::kPage * AddressSpace::kPage;
}

Address allocate(size_t size, bool pinned) {
  if (size == 0) violate(CUDA_ERROR_INVALID_VALUE, "the size is 0");
  size_t& extent = pinned ? pinned_extent : device_extent;
  const size_t span = page_bytes(size) + (2 * kMargin);
  if (size > kHalfSpace || span > kHalfSpace - extent) refuse(CUDA_ERROR_OUT_OF_MEMORY);
  const size_t offset = (pinned ? kHalfSpace : 0) + extent;
  extent += span;
  auto* allocation =
      new Allocation{space.begin + offset + kMargin + kAllocationAlignment, size, current_device(), pinned};
  std::fill_n(space.pages + (offset / AddressSpace::kPage), span / AddressSpace::kPage, allocation);
  const OnDevice on_device;
  // All ones is a NaN of either width.
  std::memset(pointer_to(allocation->begin), 0xff, size);
  return allocation->begin;
}

/// Doesn't wait for queued work, which then finds the memory freed.
const Allocation& release(Address address, bool pinned) {
  Allocation* allocation = space.find(address);
  if (allocation == nullptr || allocation->begin != address || allocation->pinned != pinned) {
    violate(CUDA_ERROR_INVALID_VALUE, "{:#x} did not come from {}", address, pinned ? "cuMemHostAlloc" : "cuMemAlloc");
  }
  if (allocation->freed) violate(CUDA_ERROR_INVALID_VALUE, "{:#x} is freed twice", address);
  allocation->freed = true;
  for (const Address start : {address, address + AddressSpace::kSize}) {
    madvise(pointer_to(start - kAllocationAlignment), page_bytes(allocation->size), MADV_DONTNEED);
  }
  return *allocation;
}

size_t free_device_memory() { return memory_limit - std::min(memory_limit, bytes_in_use[current_device()]); }

void get_memory_info(size_t* free, size_t* total) {
  required(free) = free_device_memory();
  required(total) = memory_limit;
}

void allocate_device(CUdeviceptr* address, size_t size) {
  if (size > free_device_memory()) refuse(CUDA_ERROR_OUT_OF_MEMORY);
  required(address) = allocate(size, false);
  bytes_in_use[current_device()] += size;
}

void free_device(CUdeviceptr address) {
  if (address == 0) return;
  const Allocation& allocation = release(address, false);
  bytes_in_use[allocation.device] -= allocation.size;
}

void allocate_pinned(void** pointer, size_t size, unsigned flags) {
  if ((flags & ~(CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP | CU_MEMHOSTALLOC_WRITECOMBINED)) != 0) {
    violate(CUDA_ERROR_INVALID_VALUE, "unknown flags {:#x}", flags);
  }
  if (size > kDefaultDeviceMemory) refuse(CUDA_ERROR_OUT_OF_MEMORY);
  required(pointer) = pointer_to(allocate(size, true));
}

void free_pinned(void* pointer) {
  if (pointer != nullptr) release(address_of(pointer), true);
}

}  // namespace

const AddressSpace& address_space() { return space; }

void reserve_address_space() {
  if (space.begin != 0) return;
  space.pages = pointer_to<Allocation*>(reserve(AddressSpace::kSize / AddressSpace::kPage * sizeof(void*)));
  space.begin = reserve(2 * AddressSpace::kSize);
  protection_key = pkey_alloc(0, PKEY_DISABLE_ACCESS);
  if (protection_key >= 0) {
    pkey_mprotect(pointer_to(space.begin), kHalfSpace, PROT_READ | PROT_WRITE, protection_key);
  } else {
    mprotect(pointer_to(space.begin), kHalfSpace, PROT_NONE);
  }
  struct sigaction handler{};
  handler.sa_sigaction = on_fault;
  handler.sa_flags = SA_SIGINFO;
  sigaction(SIGSEGV, &handler, &earlier_fault_handler);
}

OnDevice::OnDevice() {
  if (protection_key >= 0) {
    pkey_set(protection_key, 0);
  } else {
    opens_on_fault = true;
  }
}

OnDevice::~OnDevice() {
  if (protection_key >= 0) {
    pkey_set(protection_key, PKEY_DISABLE_ACCESS);
  } else {
    opens_on_fault = false;
    mprotect(pointer_to(space.begin), kHalfSpace, PROT_NONE);
  }
}

size_t device_memory() { return memory_limit; }

void set_device_memory(size_t bytes) { memory_limit = bytes == 0 ? kDefaultDeviceMemory : bytes; }

size_t device_memory_in_use(int device) { return bytes_in_use.at(device); }

std::vector<EntryPoint> memory_entry_points() {
  return {
      CORNU_ENTRY_POINT(cuMemGetInfo, 3020, Context, get_memory_info),
      CORNU_ENTRY_POINT(cuMemAlloc, 3020, NoCapture, allocate_device),
      CORNU_ENTRY_POINT(cuMemFree, 3020, NoCapture, free_device),
      CORNU_ENTRY_POINT(cuMemHostAlloc, 2020, NoCapture, allocate_pinned),
      CORNU_ENTRY_POINT(cuMemFreeHost, 2000, NoCapture, free_pinned),
  };
}

}  // namespace cornu::standin
