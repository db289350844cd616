// Arithmetic that emits instructions, with which the shared formulas become code.

#include <cornu/backends/cpu/llvm/lanes.h>
#include <cornu/core/kernel/double_formulas.h>
#include <cornu/core/kernel/formulas.h>

namespace cornu::cpu::llvm {
namespace {

/// An emitted value, or a number that becomes one when it meets another.
template <class T>
struct Term {
  static constexpr bool kIsReal = std::is_floating_point_v<T>;
  static constexpr DType kType =
      dtype_of<std::conditional_t<kIsReal, T, std::conditional_t<sizeof(T) == 4, int32_t, int64_t>>>;

  const Lanes* lanes = nullptr;
  Value value = nullptr;
  T number{};

  Term(T constant) : number(constant) {}
  Term(const Lanes* emitter, Value emitted) : lanes(emitter), value(emitted) {}

  Value in(const Lanes& emitter) const {
    if (value != nullptr) return value;
    if constexpr (kIsReal) {
      return emitter.real(kType, number);
    } else {
      return emitter.constant(kType, number);
    }
  }

  template <class Build>
  Term with(const Term& b, Build build) const {
    const Lanes* emitter = lanes != nullptr ? lanes : b.lanes;
    return {emitter, build(emitter->builder(), in(*emitter), b.in(*emitter), "")};
  }

  /// The result is a vector of i1, for `choose`.
  Term compared(const Term& b, LLVMRealPredicate predicate) const {
    return with(b, [=](LLVMBuilderRef builder, Value x, Value y, const char* name) {
      return LLVMBuildFCmp(builder, predicate, x, y, name);
    });
  }

  friend Term operator+(const Term& a, const Term& b) { return a.with(b, kIsReal ? LLVMBuildFAdd : LLVMBuildAdd); }
  friend Term operator-(const Term& a, const Term& b) { return a.with(b, kIsReal ? LLVMBuildFSub : LLVMBuildSub); }
  // For reals.
  friend Term operator*(const Term& a, const Term& b) { return a.with(b, LLVMBuildFMul); }
  friend Term operator/(const Term& a, const Term& b) { return a.with(b, LLVMBuildFDiv); }
  friend Term operator<(const Term& a, const Term& b) { return a.compared(b, LLVMRealOLT); }
  friend Term operator==(const Term& a, T b) { return a.compared(b, LLVMRealOEQ); }
  // For bits.
  friend Term operator&(const Term& a, const Term& b) { return a.with(b, LLVMBuildAnd); }
  friend Term operator|(const Term& a, const Term& b) { return a.with(b, LLVMBuildOr); }
  friend Term operator^(const Term& a, const Term& b) { return a.with(b, LLVMBuildXor); }
  friend Term operator<<(const Term& a, const Term& b) { return a.with(b, LLVMBuildShl); }
  friend Term operator>>(const Term& a, const Term& b) { return a.with(b, LLVMBuildLShr); }
};

template <class R, class B>
struct EmittedMath {
  using Real = Term<R>;
  using Bits = Term<B>;

  static Real choose(const Real& condition, const Real& a, const Real& b) {
    const Lanes& lanes = *condition.lanes;
    return {&lanes, LLVMBuildSelect(lanes.builder(), condition.value, a.in(lanes), b.in(lanes), "")};
  }
  static Real fma(const Real& a, const Real& b, const Real& c) {
    const Lanes& lanes = a.lanes != nullptr ? *a.lanes : *b.lanes;
    return {&lanes,
            lanes.intrinsic("llvm.fmuladd", {lanes.type(Real::kType)}, {a.in(lanes), b.in(lanes), c.in(lanes)})};
  }
  static Bits bits(const Real& x) {
    return {x.lanes, LLVMBuildBitCast(x.lanes->builder(), x.value, x.lanes->type(Bits::kType), "")};
  }
  static Real real(const Bits& x) {
    return {x.lanes, LLVMBuildBitCast(x.lanes->builder(), x.value, x.lanes->type(Real::kType), "")};
  }
};

using Formulas = kernel::Formulas<EmittedMath<float, uint32_t>>;
using DoubleFormulas = kernel::DoubleFormulas<EmittedMath<double, uint64_t>>;

}  // namespace

Value emit_half_cast(const Lanes& lanes, Value x, DType from, DType to) {
  if (is_half(from)) {
    const Formulas::Bits half(&lanes, LLVMBuildZExt(lanes.builder(), x, lanes.type(DType::Int32), ""));
    return (from == DType::Float16 ? Formulas::from_float16(half) : Formulas::from_bfloat16(half)).value;
  }
  const Formulas::Bits half =
      to == DType::Float16 ? Formulas::to_float16({&lanes, x}) : Formulas::to_bfloat16({&lanes, x});
  return LLVMBuildTrunc(lanes.builder(), half.value, lanes.type(to), "");
}

Value emit_formula(const Lanes& lanes, ir::Op op, DType dtype, std::span<const Value> arguments) {
  if (dtype == DType::Float64) return op == ir::Op::Tanh ? DoubleFormulas::tanh({&lanes, arguments[0]}).value : nullptr;
  const Formulas::Real x(&lanes, arguments[0]);
  switch (op) {
    case ir::Op::Exp: return Formulas::exp(x).value;
    case ir::Op::Expm1: return Formulas::expm1(x).value;
    case ir::Op::Log: return Formulas::log(x).value;
    case ir::Op::Log1p: return Formulas::log1p(x).value;
    case ir::Op::Tanh: return Formulas::tanh(x).value;
    case ir::Op::Sigmoid: return Formulas::sigmoid(x).value;
    case ir::Op::Erf: return Formulas::erf(x).value;
    case ir::Op::Threefry:
      return Formulas::threefry({&lanes, arguments[0]}, {&lanes, arguments[1]}, {&lanes, arguments[2]}).value;
    default: return nullptr;
  }
}

}  // namespace cornu::cpu::llvm
