#pragma once

#include <cornu/core/buffer.h>

namespace cornu {

/// Uninitialised host memory for an eager result. Large blocks are kept once they are dropped, up to 256 MiB in all:
/// an eager step asks for the same sizes again, and the C library would have handed their pages back to be zeroed.
Buffer recycled_buffer(size_t size);

}  // namespace cornu
