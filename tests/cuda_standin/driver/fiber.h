#pragma once
// A stack for each thread of a block, and the switch between them.

#include "tests/cuda_standin/driver/memory.h"

namespace cornu::standin {

/// Where a suspended fiber, or the code that runs the fibers, goes on.
using Continuation = void*;

/// Saves the caller in `from`, and goes on at `to`.
extern "C" [[gnu::visibility("hidden")]] void standin_switch(Continuation* from, Continuation to);

/// A call of `entry`, which must not return, on the numbered stack. Whatever was on that stack is forgotten.
Continuation new_fiber(int stack, void (*entry)());
bool on_fiber_stack(Address address);

}  // namespace cornu::standin
