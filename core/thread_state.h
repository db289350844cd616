#pragma once

#include <cornu/core/variable.h>

namespace cornu {

class Tape;
class Trace;

/// What the ops and variables that a thread uses answer to. Each member is the innermost of its kind, or null.
struct ThreadState {
  Trace* trace = nullptr;
  Tape* tape = nullptr;
  Transaction::Writes* writes = nullptr;
};

ThreadState& thread_state();

}  // namespace cornu
