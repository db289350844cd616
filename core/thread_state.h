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
};

ThreadState& thread_state();

}  // namespace cornu
