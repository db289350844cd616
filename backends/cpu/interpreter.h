#pragma once

#include <cornu/backends/cpu/routine.h>

namespace cornu::cpu {

/// Runs a nest without compiling it: a few hundred elements at a time go through precompiled vector code, one
/// instruction after another, so that the values between them never leave the first-level cache.
std::unique_ptr<plan::Routine> interpret(const kernel::LoopNest& nest);

}  // namespace cornu::cpu
