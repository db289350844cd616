#include <cornu/core/half.h>
#include <cornu/core/kernel/formulas.h>

#include <bit>

namespace cornu {
namespace {

struct HostMath {
  using Real = float;
  using Bits = uint32_t;
  static float choose(bool condition, float a, float b) { return condition ? a : b; }
  static uint32_t bits(float x) { return std::bit_cast<uint32_t>(x); }
  static float real(uint32_t x) { return std::bit_cast<float>(x); }
};
using HostFormulas = kernel::Formulas<HostMath>;

}  // namespace

uint16_t to_half_bits(DType half, float value) {
  return static_cast<uint16_t>(half == DType::Float16 ? HostFormulas::to_float16(value)
                                                      : HostFormulas::to_bfloat16(value));
}

float from_half_bits(DType half, uint16_t bits) {
  return half == DType::Float16 ? HostFormulas::from_float16(bits) : HostFormulas::from_bfloat16(bits);
}

}  // namespace cornu
