// This program replaces malloc and its kin, to count the bytes that were asked for. The allocator's own statistics
// include padding, which moves by tens of kilobytes with the history of the heap.
#pragma once

#include <cstdint>

namespace cornu::testing {

/// Over all threads and libraries, the bytes that were allocated and not yet freed.
int64_t live_heap_bytes();

}  // namespace cornu::testing
