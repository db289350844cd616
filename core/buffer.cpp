#include <cornu/core/buffer.h>
#include <cornu/core/format.h>

#include <sys/mman.h>

#include <cstdint>
#include <new>

namespace cornu {
namespace {

constexpr size_t kCacheLine = 64;
constexpr size_t kHugePage = size_t{2} << 20U;

}  // namespace

Buffer Buffer::allocate(size_t size) {
  // Large buffers ask for huge pages, which spare most page faults and TLB misses.
  const bool large = size >= 2 * kHugePage;
  const std::align_val_t alignment{large ? kHugePage : kCacheLine};
  void* data = size < PTRDIFF_MAX ? ::operator new(size, alignment, std::nothrow) : nullptr;
  if (data == nullptr) fail<BackendError>("out of memory: can't allocate {} bytes", size);
  if (large) madvise(data, size / kHugePage * kHugePage, MADV_HUGEPAGE);
  return {data, size, std::shared_ptr<void>(data, [alignment](void* memory) { ::operator delete(memory, alignment); })};
}

Buffer Buffer::slice(size_t offset, size_t size) const {
  if (offset > size_ || size > size_ - offset) fail("{} bytes at {} lie outside a buffer of {}", size, offset, size_);
  return {data_ + offset, size, owner_};
}

}  // namespace cornu
