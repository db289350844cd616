#pragma once
// Float16 and bfloat16 on the host. They are only stored: all arithmetic on them is done in float32.

#include <cornu/core/dtype.h>

namespace cornu {

/// The nearest value of that type, with ties to even.
uint16_t to_half_bits(DType half, float value);
float from_half_bits(DType half, uint16_t bits);

}  // namespace cornu
