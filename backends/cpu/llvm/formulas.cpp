// Arithmetic that emits instructions, with which the shared formulas become code.

#include <cornu/backends/cpu/llvm/lanes.h>
#include <cornu/core/kernel/formulas.h>

namespace cornu::cpu::llvm {
namespace {

/// An emitted value, or a number that becomes one when it meets another.
template <class T>
struct Term {
  const Lanes* lanes = nullptr;
  Value value = nullptr;
  T number{};

  Term(T constant) : number(constant) {}
  Term(const Lanes* emitter, Value emitted) : lanes(emitter), value(emitted) {}

  Value in(const Lanes& emitter) const {
    if (value != nullptr) return value;
    if constexpr (std::is_same_v<T, float>) {
      return emitter.real(DType::Float32, number);
    } else {
      return emitter.constant(DType::Int32, number);
    }
  }
};

using RealTerm = Term<float>;
using BitsTerm = Term<uint32_t>;

template <class T, class Build>
Term<T> binary(const Term<T>& a, const Term<T>& b, Build build) {
  const Lanes* lanes = a.lanes != nullptr ? a.lanes : b.lanes;
  return {lanes, build(lanes->builder(), a.in(*lanes), b.in(*lanes), "")};
}

/// The result is a vector of i1, for `choose`.
RealTerm compared(const RealTerm& a, const RealTerm& b, LLVMRealPredicate predicate) {
  return binary(a, b, [=](LLVMBuilderRef builder, Value x, Value y, const char* name) {
    return LLVMBuildFCmp(builder, predicate, x, y, name);
  });
}

RealTerm operator+(const RealTerm& a, const RealTerm& b) { return binary(a, b, LLVMBuildFAdd); }
RealTerm operator-(const RealTerm& a, const RealTerm& b) { return binary(a, b, LLVMBuildFSub); }
RealTerm operator*(const RealTerm& a, const RealTerm& b) { return binary(a, b, LLVMBuildFMul); }
RealTerm operator/(const RealTerm& a, const RealTerm& b) { return binary(a, b, LLVMBuildFDiv); }
RealTerm operator<(const RealTerm& a, const RealTerm& b) { return compared(a, b, LLVMRealOLT); }
RealTerm operator==(const RealTerm& a, float b) { return compared(a, b, LLVMRealOEQ); }
BitsTerm operator+(const BitsTerm& a, const BitsTerm& b) { return binary(a, b, LLVMBuildAdd); }
BitsTerm operator-(const BitsTerm& a, const BitsTerm& b) { return binary(a, b, LLVMBuildSub); }
BitsTerm operator&(const BitsTerm& a, const BitsTerm& b) { return binary(a, b, LLVMBuildAnd); }
BitsTerm operator|(const BitsTerm& a, const BitsTerm& b) { return binary(a, b, LLVMBuildOr); }
BitsTerm operator^(const BitsTerm& a, const BitsTerm& b) { return binary(a, b, LLVMBuildXor); }
BitsTerm operator<<(const BitsTerm& a, const BitsTerm& b) { return binary(a, b, LLVMBuildShl); }
BitsTerm operator>>(const BitsTerm& a, const BitsTerm& b) { return binary(a, b, LLVMBuildLShr); }

struct EmittedMath {
  using Real = RealTerm;
  using Bits = BitsTerm;

  static Real choose(const Real& condition, const Real& a, const Real& b) {
    const Lanes& lanes = *condition.lanes;
    return {&lanes, LLVMBuildSelect(lanes.builder(), condition.value, a.in(lanes), b.in(lanes), "")};
  }
  static Real fma(const Real& a, const Real& b, const Real& c) {
    const Lanes& lanes = a.lanes != nullptr ? *a.lanes : *b.lanes;
    return {&lanes,
            lanes.intrinsic("llvm.fmuladd", {lanes.type(DType::Float32)}, {a.in(lanes), b.in(lanes), c.in(lanes)})};
  }
  static Bits bits(const Real& x) {
    return {x.lanes, LLVMBuildBitCast(x.lanes->builder(), x.value, x.lanes->type(DType::Int32), "")};
  }
  static Real real(const Bits& x) {
    return {x.lanes, LLVMBuildBitCast(x.lanes->builder(), x.value, x.lanes->type(DType::Float32), "")};
  }
};

}  // namespace

Value emit_half_cast(const Lanes& lanes, Value x, DType from, DType to) {
  using Formulas = kernel::Formulas<EmittedMath>;
  if (is_half(from)) {
    const BitsTerm half(&lanes, LLVMBuildZExt(lanes.builder(), x, lanes.type(DType::Int32), ""));
    return (from == DType::Float16 ? Formulas::from_float16(half) : Formulas::from_bfloat16(half)).value;
  }
  const BitsTerm half = to == DType::Float16 ? Formulas::to_float16({&lanes, x}) : Formulas::to_bfloat16({&lanes, x});
  return LLVMBuildTrunc(lanes.builder(), half.value, lanes.type(to), "");
}

Value emit_formula(const Lanes& lanes, ir::Op op, std::span<const Value> arguments) {
  using Formulas = kernel::Formulas<EmittedMath>;
  const RealTerm x(&lanes, arguments[0]);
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
