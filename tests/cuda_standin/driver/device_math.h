#pragma once
// CUDA's math functions, for kernels.

#include "tests/cuda_standin/driver/memory.h"

#include <string_view>

namespace cornu::standin {

/// The function of this name, from the C library where it has one; or 0.
Address math_symbol(std::string_view name);

}  // namespace cornu::standin
