#pragma once
// Runs a kernel's threads: a block at a time, each thread until it ends or must wait for others.

#include "tests/cuda_standin/driver/module.h"

namespace cornu::standin {

void run_grid(Module& module, const Kernel& kernel, const void* parameter, unsigned blocks, int threads);

/// What compiled kernels know by this name: a built-in variable, a barrier, or the hook before an access; or 0.
Address grid_symbol(std::string_view name);

}  // namespace cornu::standin
