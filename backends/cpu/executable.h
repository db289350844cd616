#pragma once

#include <cornu/core/plan/plan.h>

namespace cornu::cpu {

/// Runs a plan on the thread pool. `machine_code` keeps the plan's compiled kernels loaded, if it has any.
std::unique_ptr<Executable> make_executable(const Computation& computation, plan::Plan plan, int threads,
                                            std::shared_ptr<const void> machine_code);

}  // namespace cornu::cpu
