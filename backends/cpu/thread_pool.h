#pragma once

#include <cornu/core/function_ref.h>

#include <cstddef>

namespace cornu::cpu {

/// Plain copying and adding is shared out in pieces of at least this size.
inline constexpr size_t kBytesPerThread = size_t{32} << 10U;

/// Calls `task(0)` to `task(parts - 1)`, the first on this thread and each other on a worker of its own, and waits for
/// them all. If another caller has the workers, this thread runs every part, with the same result. The exception of
/// the lowest part that throws is thrown again here.
///
/// Workers spin for a moment between tasks, and then sleep. They block all signals and flush subnormals.
void run_parts(int parts, FunctionRef<void(int)> task);

/// Calls `task(part, lot)` for each of `parts * lots_each` lots, on the thread of that part. A part takes its own lots
/// in order, and then those that others have not begun, from their ends. The exception of the lowest lot that throws is
/// thrown again here.
void run_lots(int parts, int lots_each, FunctionRef<void(int, int)> task);

}  // namespace cornu::cpu
