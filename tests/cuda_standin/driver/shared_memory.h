#pragma once
// The checks on a block's use of shared memory.

#include "tests/cuda_standin/driver/access.h"
#include "tests/cuda_standin/driver/module.h"

namespace cornu::standin {

/// Checks an access's bounds, and that a barrier lies between it and any other thread's that it conflicts with.
void note_shared_access(SharedArray& array, Address address, size_t size, Access access, int thread);
void note_barrier();
/// Fills the arrays that the block used with NaN again.
void note_block_end();

}  // namespace cornu::standin
