#include <cornu/backends/cuda/device/memory.h>
#include <cornu/core/format.h>

#include <algorithm>
#include <bit>

namespace cornu::cuda {
namespace {

/// Sixteen sizes for each doubling, so that blocks serve again and little is wasted.
size_t block_size(size_t size) {
  const size_t step = std::max(kAlignment, std::bit_floor(size) / 16);
  return (size + step - 1) / step * step;
}

}  // namespace

Buffer Memory::allocate(size_t size) {
  if (size == 0) return {};
  const size_t rounded = block_size(size);
  CUdeviceptr block = take_block(rounded);
  if (block == 0) {
    release_idle_blocks();
    block = take_block(rounded);
  }
  if (block == 0) {
    size_t free = 0;
    size_t total = 0;
    driver().memory_info(&free, &total);
    const std::scoped_lock lock(mutex_);
    fail<BackendError>(
        "out of memory on GPU {} ({}): can't allocate {} bytes. Of its {} bytes, {} are free and Cornu holds {}. Try a "
        "smaller batch.",
        context_.ordinal(), context_.name(), size, total, free, held_bytes_);
  }
  const auto give_back = [this, rounded](void* memory) {
    const std::scoped_lock lock(mutex_);
    idle_[rounded].push_back(address_of(memory));
    idle_bytes_ += rounded;
  };
  return {pointer_to(block), size, std::shared_ptr<void>(pointer_to(block), give_back)};
}

CUdeviceptr Memory::take_block(size_t size) {
  const std::scoped_lock lock(mutex_);
  CUdeviceptr block = 0;
  if (std::vector<CUdeviceptr>& blocks = idle_[size]; !blocks.empty()) {
    block = blocks.back();
    blocks.pop_back();
    idle_bytes_ -= size;
    return block;
  }
  const CUresult status = driver().allocate.attempt(&block, size);
  if (status == CUDA_ERROR_OUT_OF_MEMORY) return 0;
  driver().allocate.require(status);
  held_bytes_ += size;
  return block;
}

void Memory::release_idle_blocks() {
  decltype(shelf_) shelved;
  {
    const std::scoped_lock lock(mutex_);
    shelved.swap(shelf_);
  }
  shelved.clear();  // Not under the lock, since that gives blocks back.
  const std::scoped_lock lock(mutex_);
  driver().wait_for_stream(context_.compute_stream());
  for (auto& [size, blocks] : idle_) {
    for (; !blocks.empty(); blocks.pop_back()) {
      driver().free(blocks.back());
      idle_bytes_ -= size;
      held_bytes_ -= size;
    }
  }
}

size_t Memory::free_bytes() {
  size_t free = 0;
  size_t total = 0;
  driver().memory_info(&free, &total);
  const std::scoped_lock lock(mutex_);
  return free + idle_bytes_;
}

void Memory::shelve(const void* owner, std::shared_ptr<void> item) {
  const std::scoped_lock lock(mutex_);
  shelf_[owner].push_back(std::move(item));
}

std::shared_ptr<void> Memory::unshelve(const void* owner) {
  const std::scoped_lock lock(mutex_);
  const auto items = shelf_.find(owner);
  if (items == shelf_.end()) return nullptr;
  std::shared_ptr<void> item = std::move(items->second.back());
  items->second.pop_back();
  if (items->second.empty()) shelf_.erase(items);
  return item;
}

Buffer allocate_pinned(const Context& context, size_t size) {
  void* data = nullptr;
  const CUresult status = driver().allocate_pinned.attempt(&data, size, CU_MEMHOSTALLOC_DEVICEMAP);
  if (status == CUDA_ERROR_OUT_OF_MEMORY) fail<BackendError>("out of memory: can't pin {} bytes for the GPU", size);
  driver().allocate_pinned.require(status);
  const auto release = [&context](void* memory) {
    context.clean_up([memory] { driver().free_pinned.attempt(memory); });
  };
  return {data, size, std::shared_ptr<void>(data, release)};
}

}  // namespace cornu::cuda
