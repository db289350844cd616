#pragma once

#include <cornu/core/function_ref.h>

#include <cstddef>
#include <cstdint>

namespace cornu::cuda {

/// Calls `pack(first, end)` on ranges that cover `rows`, from the threads that `gpu_threads()` gives that GPU. One core
/// copies more slowly than the bus. `pack` must not throw.
void pack_rows(int gpu, int64_t rows, size_t row_bytes, FunctionRef<void(int64_t, int64_t)> pack);

}  // namespace cornu::cuda
