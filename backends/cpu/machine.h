#pragma once
// All that the backend knows of one kind of processor.

#include <cornu/backends/cpu/vector/kernels.h>

#include <string_view>

namespace cornu::cpu {

struct Machine {
  /// "avx512", "avx2" or "baseline": the best that the processor has and `CORNU_MAX_ISA` allows.
  std::string_view instruction_set;
  /// The processor for the code generator, or empty for this very one.
  std::string_view target;
  int vector_bytes = 16;
  /// One core's second-level cache.
  size_t cache_bytes = 0;
  VectorKernels kernels;
};

const Machine& machine();

/// Tells the core that this thread is spinning.
void spin_pause();

/// While it lives, this thread treats subnormal floats as zero. On many processors they would cost a hundred cycles
/// each, and an optimizer's moments decay into them.
class FlushSubnormals {
 public:
  FlushSubnormals();
  ~FlushSubnormals();
  FlushSubnormals(const FlushSubnormals&) = delete;
  FlushSubnormals& operator=(const FlushSubnormals&) = delete;

 private:
  unsigned before_ = 0;
};

}  // namespace cornu::cpu
