#pragma once

#include <cornu/backends/cuda/device/context.h>
#include <cornu/core/buffer.h>

#include <map>
#include <vector>

namespace cornu::cuda {

/// What the driver's allocations start at, and what every array of ours that has its own does.
inline constexpr size_t kAlignment = 256;

constexpr size_t aligned(size_t bytes) { return (bytes + kAlignment - 1) / kAlignment * kAlignment; }

/// A GPU's memory. Asking the driver is slow and freeing waits for the GPU, so dropped blocks are kept for later use.
/// It must outlive what it gives. The context must be current in `allocate` and `free_bytes`.
class Memory {
 public:
  explicit Memory(const Context& context) : context_(context) {}

  /// For use on the compute stream, where the block's last user may still be running.
  Buffer allocate(size_t size);
  /// What could be allocated.
  size_t free_bytes();

  /// Keeps something that holds memory for `owner`, until it is taken back or memory runs out.
  void shelve(const void* owner, std::shared_ptr<void> item);
  /// One of the owner's items, or null.
  std::shared_ptr<void> unshelve(const void* owner);

 private:
  CUdeviceptr take_block(size_t size);
  void release_idle_blocks();

  const Context& context_;
  std::mutex mutex_;
  std::map<size_t, std::vector<CUdeviceptr>> idle_;
  size_t idle_bytes_ = 0;
  size_t held_bytes_ = 0;
  std::map<const void*, std::vector<std::shared_ptr<void>>> shelf_;
};

/// Host memory that the GPU can copy while it computes, and that kernels can write. Dropping it waits for the GPU.
Buffer allocate_pinned(const Context& context, size_t size);

}  // namespace cornu::cuda
