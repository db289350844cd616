#include <cornu/backends/cpu/machine.h>
#include <cornu/core/format.h>

#include <unistd.h>

#include <cstdlib>

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

namespace cornu::cpu {

namespace {

template <auto... Adders>
VectorKernels kernel_table() {
  VectorKernels table{};
  (Adders(table), ...);
  return table;
}

Machine detect_machine() {
  const char* given = std::getenv("CORNU_MAX_ISA");
  const std::string_view most = given == nullptr || *given == '\0' ? "avx512" : given;
  if (most != "avx512" && most != "avx2" && most != "baseline") {
    fail<BackendError>("CORNU_MAX_ISA: expected avx512, avx2 or baseline, got \"{}\"", most);
  }
  const int64_t reported = sysconf(_SC_LEVEL2_CACHE_SIZE);
  const size_t cache = reported > 0 ? static_cast<size_t>(reported) : size_t{512} << 10U;
  std::string_view target;
#ifdef __x86_64__
  const bool has_avx512 = __builtin_cpu_supports("x86-64-v4");
  const bool has_avx2 = __builtin_cpu_supports("x86-64-v3");
  if (has_avx512 && most == "avx512") {
    VectorKernels kernels = kernel_table<avx512::add_elementwise, avx512::add_products, avx512::add_scattered_products,
                                         avx512::add_windows, avx512::add_winograd>();
    // Intel's processors have the instruction too, but it has been measured to beat a multiply-add only on AMD's.
    if (__builtin_cpu_supports("avx512bf16") && __builtin_cpu_is("amd")) {
      avx512::add_bfloat16_products(kernels);
      avx512::add_scattered_pairs(kernels);
    }
    return {"avx512", "", 64, cache, kernels};
  }
  if (has_avx2 && most != "baseline") {
    return {"avx2", has_avx512 ? "x86-64-v3" : "", 32, cache,
            kernel_table<avx2::add_elementwise, avx2::add_products, avx2::add_scattered_products, avx2::add_windows,
                         avx2::add_winograd>()};
  }
  target = "x86-64";
#endif
  return {"baseline", target, 16, cache,
          kernel_table<baseline::add_elementwise, baseline::add_products, baseline::add_scattered_products,
                       baseline::add_windows, baseline::add_winograd>()};
}

}  // namespace

const Machine& machine() {
  static const Machine detected = detect_machine();
  return detected;
}

#ifdef __x86_64__

void spin_pause() { _mm_pause(); }

// All exceptions masked, round to nearest, flush to zero, subnormal inputs are zero.
FlushSubnormals::FlushSubnormals() : before_(_mm_getcsr()) { _mm_setcsr(0x9FC0U); }
FlushSubnormals::~FlushSubnormals() { _mm_setcsr(before_); }

#else

void spin_pause() {}
FlushSubnormals::FlushSubnormals() = default;
FlushSubnormals::~FlushSubnormals() = default;

#endif

}  // namespace cornu::cpu
