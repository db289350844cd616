#include <cornu/backends/reference/arithmetic.h>
#include <cornu/backends/reference/kernels.h>
#include <cornu/core/format.h>

#include <array>
#include <bit>

namespace cornu::reference {
namespace {

using ir::Op;

/// Salmon et al., "Parallel random numbers: as easy as 1, 2, 3" (2011).
uint32_t threefry(uint32_t key0, uint32_t key1, uint32_t counter) {
  constexpr int kRounds = 13;
  constexpr std::array kRotations{13, 15, 26, 6, 17, 29, 16, 24};
  const std::array keys{key0, key1, key0 ^ key1 ^ 0x1BD11BDAU};
  uint32_t x0 = counter + key0;
  uint32_t x1 = key1;
  for (uint32_t round = 1; round <= kRounds; ++round) {
    x0 += x1;
    x1 = std::rotl(x1, kRotations[(round - 1) % 8]) ^ x0;
    if (round % 4 == 0) {
      const uint32_t injection = round / 4;
      x0 += keys[injection % 3];
      x1 += keys[(injection + 1) % 3] + injection;
    }
  }
  return x0;
}

int64_t floor_divide(int64_t a, int64_t b) {
  if (b == 0) return 0;
  if (b == -1) return minus(0, a);
  return (a / b) - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
}

/// The rules that read the same for floats and integers. Operands that a primitive doesn't have are zero.
template <class Wide>
Wide common_rule(Op op, Wide a, Wide b, Wide c) {
  switch (op) {
    case Op::Cast: return a;
    case Op::Relu: return larger(a, Wide{0});
    case Op::Add: return plus(a, b);
    case Op::Sub: return minus(a, b);
    case Op::Mul: return times(a, b);
    case Op::Max: return larger(a, b);
    case Op::Min: return smaller(a, b);
    case Op::Equal: return a == b ? 1 : 0;
    case Op::Less: return a < b ? 1 : 0;
    case Op::LessEqual: return a <= b ? 1 : 0;
    case Op::Select: return a != 0 ? b : c;
    default: fail<BackendError>("the reference backend has no {} for this type", ir::primitive(op).name);
  }
}

double rule(Op op, double a, double b, double c) {
  switch (op) {
    case Op::Exp: return std::exp(a);
    case Op::Expm1: return std::expm1(a);
    case Op::Log: return std::log(a);
    case Op::Log1p: return std::log1p(a);
    case Op::Sqrt: return std::sqrt(a);
    case Op::Tanh: return std::tanh(a);
    case Op::Sigmoid: return a < 0 ? std::exp(a) / (1 + std::exp(a)) : 1 / (1 + std::exp(-a));
    case Op::Erf: return std::erf(a);
    case Op::Sin: return std::sin(a);
    case Op::Cos: return std::cos(a);
    case Op::Floor: return std::floor(a);
    case Op::Round: return std::nearbyint(a);
    case Op::Neg: return -a;
    case Op::Abs: return std::abs(a);
    case Op::Div: return a / b;
    case Op::Pow: return std::pow(a, b);
    default: return common_rule(op, a, b, c);
  }
}

int64_t rule(Op op, int64_t a, int64_t b, int64_t c) {
  switch (op) {
    case Op::Neg: return minus(0, a);
    case Op::Abs: return a < 0 ? minus(0, a) : a;
    case Op::Not: return a == 0 ? 1 : 0;
    case Op::Div: return floor_divide(a, b);
    case Op::Threefry: return threefry(static_cast<uint32_t>(a), static_cast<uint32_t>(b), static_cast<uint32_t>(c));
    default: return common_rule(op, a, b, c);
  }
}

}  // namespace

Array elementwise(Op op, const Arrays& operands, const TensorSpec& result) {
  // The last operand has the type that the primitive computes in, also for Select.
  return with_wide_type(operands.back().spec.dtype, [&]<class Wide>(Wide) {
    std::array<std::vector<Wide>, 3> wide;
    for (size_t k = 0; k < operands.size(); ++k) wide[k] = widen<Wide>(broadcast(operands[k], result.shape));
    auto& [a, b, c] = wide;
    for (size_t i = 0; i < a.size(); ++i) a[i] = rule(op, a[i], b.empty() ? 0 : b[i], c.empty() ? 0 : c[i]);
    return narrow(a, result);
  });
}

}  // namespace cornu::reference
