#pragma once

#include <cornu/core/variable.h>

namespace cornu {

class Tape;
class Trace;

/// What the ops and variables that a thread uses answer to. Each pointer is the innermost of its kind, or null.
struct ThreadState {
  Trace* trace = nullptr;
  Tape* tape = nullptr;
  Transaction::Writes* writes = nullptr;
  /// Whether eager ops keep off devices, as for a few numbers that the host is about to read.
  bool on_host = false;
  DType autocast = DType::Float32;
  /// The rows of the batch that is being traced, and the ranks that will share them.
  int64_t batch_rows = 0;
  int ranks = 1;
};

ThreadState& thread_state();

/// What this thread would read from the variable eagerly on the host, with no copy. It must be dropped before the
/// variable is next written.
Tensor borrowed_value(const Variable& variable);

}  // namespace cornu
