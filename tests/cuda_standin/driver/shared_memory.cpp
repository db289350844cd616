#include "tests/cuda_standin/driver/shared_memory.h"

#include "tests/cuda_standin/driver/call.h"
#include "tests/cuda_standin/driver/device.h"

#include <cstring>

namespace cornu::standin {
namespace {

// A use is a phase, which is a multiple of kPhaseStep, plus a thread.
constexpr uint64_t kPhaseStep = 2 * kMaxBlockThreads;
constexpr uint64_t kSeveralThreads = kMaxBlockThreads;

uint64_t phase = kPhaseStep;
std::vector<SharedArray*>& dirty_arrays = *new std::vector<SharedArray*>;

void start_using(SharedArray& array) {
  array.dirty = true;
  array.uses.resize(array.size);
  dirty_arrays.push_back(&array);
  size_t total = 0;
  for (const SharedArray* used : dirty_arrays) total += used->size;
  if (total > kMaxSharedBytes) {
    violate(CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES, "{} bytes of shared memory exceed the limit of {}", total,
            kMaxSharedBytes);
  }
}

}  // namespace

void note_shared_access(SharedArray& array, Address address, size_t size, Access access, int thread) {
  const size_t offset = address - array.begin;
  if (size > array.size || offset > array.size - size) {
    violate(CUDA_ERROR_ILLEGAL_ADDRESS,
            "an access of {} bytes is out of bounds: at offset {} of a shared array of {} bytes", size,
            static_cast<int64_t>(offset), array.size);
  }
  if (!array.dirty) start_using(array);
  const uint64_t mine = phase + thread;
  const auto is_another = [&](uint64_t use) { return use >= phase && use != mine; };
  for (SharedArray::Use& use : std::span(array.uses).subspan(offset, size)) {
    if (is_another(use.write) || (access == Access::Write && is_another(use.read))) {
      violate(CUDA_ERROR_LAUNCH_FAILED,
              "race in shared memory: no __syncthreads() lies between this {} at offset {} and another thread's {}",
              access == Access::Write ? "write" : "read", offset, is_another(use.write) ? "write" : "read");
    }
    if (access == Access::Write) {
      use.write = mine;
    } else {
      use.read = is_another(use.read) ? phase + kSeveralThreads : mine;
    }
  }
}

void note_barrier() { phase += kPhaseStep; }

void note_block_end() {
  note_barrier();
  for (SharedArray* array : dirty_arrays) {
    std::memset(pointer_to(array->begin), 0xff, array->size);
    array->dirty = false;
  }
  dirty_arrays.clear();
}

}  // namespace cornu::standin
