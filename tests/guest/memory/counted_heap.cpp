#include "tests/guest/memory/counted_heap.h"

#include <malloc.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <cstring>

// The C library's allocator, under the names that stay when the usual ones are replaced.
void* library_allocate(size_t alignment, size_t size) asm("__libc_memalign");
void library_free(void* block) asm("__libc_free");

namespace {

/// Stands just before what the caller gets.
struct BlockHeader {
  void* block;
  size_t size;
};

constinit std::atomic<int64_t> live_bytes = 0;

const BlockHeader& header_of(const void* data) { return *(static_cast<const BlockHeader*>(data) - 1); }

void* allocate_counted(size_t alignment, size_t size) {
  const size_t offset = std::max(alignment, sizeof(BlockHeader));
  void* block = library_allocate(offset, offset + std::min<size_t>(size, PTRDIFF_MAX));
  if (block == nullptr) return nullptr;
  void* data = static_cast<char*>(block) + offset;
  *(static_cast<BlockHeader*>(data) - 1) = {block, size};
  live_bytes += static_cast<int64_t>(size);
  return data;
}

}  // namespace

int64_t cornu::testing::live_heap_bytes() { return live_bytes; }

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's names are reserved ones.
#pragma GCC visibility push(default)
extern "C" {

void* malloc(size_t size) noexcept { return allocate_counted(1, size); }
void* memalign(size_t alignment, size_t size) noexcept { return allocate_counted(alignment, size); }
void* aligned_alloc(size_t alignment, size_t size) noexcept { return allocate_counted(alignment, size); }
void* valloc(size_t size) noexcept { return allocate_counted(static_cast<size_t>(getpagesize()), size); }
size_t malloc_usable_size(void* data) noexcept { return data == nullptr ? 0 : header_of(data).size; }

int posix_memalign(void** data, size_t alignment, size_t size) noexcept {
  *data = allocate_counted(alignment, size);
  return *data == nullptr ? ENOMEM : 0;
}

void free(void* data) noexcept {
  if (data == nullptr) return;
  live_bytes -= static_cast<int64_t>(header_of(data).size);
  library_free(header_of(data).block);
}

void* calloc(size_t count, size_t each) noexcept {
  size_t size = 0;
  void* data = __builtin_mul_overflow(count, each, &size) ? nullptr : allocate_counted(1, size);
  return data == nullptr ? nullptr : std::memset(data, 0, size);
}

void* realloc(void* old, size_t size) noexcept {
  void* data = allocate_counted(1, size);
  if (data == nullptr || old == nullptr) return data;
  std::memcpy(data, old, std::min(size, header_of(old).size));
  free(old);
  return data;
}

}  // extern "C"
#pragma GCC visibility pop
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
