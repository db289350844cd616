#include <cornu/backends/cpu/llvm/lanes.h>

#include <array>
#include <cstring>

namespace cornu::cpu::llvm {
namespace {

using ir::Op;

bool is_signed(DType dtype) { return dtype == DType::Int32 || dtype == DType::Int64; }
DType in_memory(DType dtype) { return dtype == DType::Bool ? DType::UInt8 : dtype; }

}  // namespace

bool calls_library(Op op, DType dtype) {
  switch (op) {
    case Op::Exp:
    case Op::Expm1:
    case Op::Log:
    case Op::Log1p:
    case Op::Sigmoid:
    case Op::Erf: return dtype != DType::Float32;
    default: return op == Op::Sin || op == Op::Cos || op == Op::Pow;
  }
}

LLVMTypeRef Lanes::type(DType dtype) const {
  LLVMTypeRef scalar = LLVMIntTypeInContext(context(), dtype == DType::Bool ? 1 : 8 * size_of(dtype));
  if (dtype == DType::Float32) scalar = LLVMFloatTypeInContext(context());
  if (dtype == DType::Float64) scalar = LLVMDoubleTypeInContext(context());
  return width_ == 1 ? scalar : LLVMVectorType(scalar, width_);
}

Value Lanes::offset(int64_t value) const {
  return LLVMConstInt(LLVMInt64TypeInContext(context()), static_cast<uint64_t>(value), 1);
}

Value Lanes::constant(DType dtype, uint64_t bits) const {
  LLVMTypeRef integer = LLVMIntTypeInContext(context(), dtype == DType::Bool ? 1 : 8 * size_of(dtype));
  return spread(LLVMConstBitCast(LLVMConstInt(integer, bits, 0), with_width(1).type(dtype)));
}

Value Lanes::real(DType dtype, double value) const { return spread(LLVMConstReal(with_width(1).type(dtype), value)); }

Value Lanes::spread(Value scalar) const {
  if (width_ == 1) return scalar;
  Value first = with_lane(LLVMGetPoison(LLVMVectorType(LLVMTypeOf(scalar), width_)), 0, scalar);
  return LLVMBuildShuffleVector(builder_, first, LLVMGetPoison(LLVMTypeOf(first)), LLVMConstNull(type(DType::Int32)),
                                "");
}

Value Lanes::lane(Value vector, unsigned index) const {
  return width_ == 1 ? vector : LLVMBuildExtractElement(builder_, vector, offset(index), "");
}

Value Lanes::with_lane(Value vector, unsigned index, Value scalar) const {
  return width_ == 1 ? scalar : LLVMBuildInsertElement(builder_, vector, scalar, offset(index), "");
}

Value Lanes::count_up(DType dtype, Value start, int64_t stride) const {
  const Lanes one = with_width(1);
  Value steps = LLVMGetPoison(type(dtype));
  for (unsigned i = 0; i < width_; ++i) steps = with_lane(steps, i, one.cast(offset(i * stride), DType::Int64, dtype));
  return LLVMBuildAdd(builder_, spread(one.cast(start, DType::Int64, dtype)), steps, "");
}

Value Lanes::element_address(DType dtype, Value base, Value offset) const {
  return LLVMBuildGEP2(builder_, with_width(1).type(in_memory(dtype)), base, &offset, 1, "");
}

Value Lanes::load(DType dtype, Value address, int64_t stride) const {
  if (dtype == DType::Bool) return cast(load(DType::UInt8, address, stride), DType::UInt8, dtype);
  if (width_ == 1 || stride == 1) {
    Value value = LLVMBuildLoad2(builder_, type(dtype), address, "");
    LLVMSetAlignment(value, size_of(dtype));
    return value;
  }
  Value vector = LLVMGetPoison(type(dtype));
  for (unsigned i = 0; i < width_; ++i) {
    vector = with_lane(vector, i, with_width(1).load(dtype, element_address(dtype, address, offset(i * stride)), 1));
  }
  return vector;
}

void Lanes::store(DType dtype, Value address, int64_t stride, Value value) const {
  if (dtype == DType::Bool) {
    store(DType::UInt8, address, stride, cast(value, dtype, DType::UInt8));
  } else if (width_ == 1 || stride == 1) {
    LLVMSetAlignment(LLVMBuildStore(builder_, value, address), size_of(dtype));
  } else {
    for (unsigned i = 0; i < width_; ++i) {
      with_width(1).store(dtype, element_address(dtype, address, offset(i * stride)), 1, lane(value, i));
    }
  }
}

Value Lanes::intrinsic(const char* name, std::initializer_list<LLVMTypeRef> overloads,
                       std::initializer_list<Value> arguments) const {
  std::vector<LLVMTypeRef> types(overloads);
  std::vector<Value> values(arguments);
  Value function =
      LLVMGetIntrinsicDeclaration(module_, LLVMLookupIntrinsicID(name, std::strlen(name)), types.data(), types.size());
  return LLVMBuildCall2(builder_, LLVMGlobalGetValueType(function), function, values.data(), values.size(), "");
}

Value Lanes::library_call(std::string name, DType dtype, std::span<const Value> arguments) const {
  if (dtype == DType::Float32) name += 'f';
  LLVMTypeRef scalar = with_width(1).type(dtype);
  std::array parameters{scalar, scalar};
  LLVMTypeRef signature = LLVMFunctionType(scalar, parameters.data(), arguments.size(), 0);
  Value function = LLVMGetNamedFunction(module_, name.c_str());
  if (function == nullptr) function = LLVMAddFunction(module_, name.c_str(), signature);
  Value vector = LLVMGetPoison(type(dtype));
  for (unsigned i = 0; i < width_; ++i) {
    std::array values{lane(arguments.front(), i), lane(arguments.back(), i)};
    vector = with_lane(vector, i, LLVMBuildCall2(builder_, signature, function, values.data(), arguments.size(), ""));
  }
  return vector;
}

Value Lanes::cast(Value x, DType from, DType to) const {
  if (from == to) return x;
  if (is_half(from) || is_half(to)) return emit_half_cast(*this, x, from, to);
  if (to == DType::Bool) return LLVMBuildNot(builder_, compare(Op::Equal, from, x, constant(from, 0)), "");
  if (is_floating(from)) {
    if (is_floating(to)) return LLVMBuildFPCast(builder_, x, type(to), "");
    return intrinsic(is_signed(to) ? "llvm.fptosi.sat" : "llvm.fptoui.sat", {type(to), type(from)}, {x});
  }
  if (is_floating(to)) return (is_signed(from) ? LLVMBuildSIToFP : LLVMBuildUIToFP)(builder_, x, type(to), "");
  return LLVMBuildIntCast2(builder_, x, type(to), is_signed(from) ? 1 : 0, "");
}

Value Lanes::compare(Op op, DType dtype, Value a, Value b) const {
  const auto pick = [op](auto equal, auto less, auto at_most) {
    if (op == Op::Equal) return equal;
    return op == Op::Less ? less : at_most;
  };
  if (is_floating(dtype)) return LLVMBuildFCmp(builder_, pick(LLVMRealOEQ, LLVMRealOLT, LLVMRealOLE), a, b, "");
  return LLVMBuildICmp(
      builder_, is_signed(dtype) ? pick(LLVMIntEQ, LLVMIntSLT, LLVMIntSLE) : pick(LLVMIntEQ, LLVMIntULT, LLVMIntULE), a,
      b, "");
}

/// The processor traps on the two divisors that are taken aside.
Value Lanes::divide_integers(DType dtype, Value a, Value b) const {
  const auto choose = [&](Value condition, Value x, Value y) { return LLVMBuildSelect(builder_, condition, x, y, ""); };
  Value zero = constant(dtype, 0);
  Value by_zero = compare(Op::Equal, dtype, b, zero);
  if (!is_signed(dtype))
    return choose(by_zero, zero, LLVMBuildUDiv(builder_, a, choose(by_zero, constant(dtype, 1), b), ""));

  Value by_minus_one = compare(Op::Equal, dtype, b, LLVMConstAllOnes(type(dtype)));
  Value divisor = choose(LLVMBuildOr(builder_, by_zero, by_minus_one, ""), constant(dtype, 1), b);
  Value quotient = LLVMBuildSDiv(builder_, a, divisor, "");
  Value inexact = LLVMBuildICmp(builder_, LLVMIntNE, LLVMBuildMul(builder_, quotient, divisor, ""), a, "");
  Value negative = compare(Op::Less, dtype, LLVMBuildXor(builder_, a, divisor, ""), zero);
  Value floored =
      LLVMBuildSub(builder_, quotient, cast(LLVMBuildAnd(builder_, inexact, negative, ""), DType::Bool, dtype), "");
  return choose(by_zero, zero, choose(by_minus_one, LLVMBuildNeg(builder_, a, ""), floored));
}

Value Lanes::combine(Op op, DType dtype, Value a, Value b) const {
  const bool real = is_floating(dtype);
  switch (op) {
    case Op::Add: return (real ? LLVMBuildFAdd : LLVMBuildAdd)(builder_, a, b, "");
    case Op::Sub: return (real ? LLVMBuildFSub : LLVMBuildSub)(builder_, a, b, "");
    case Op::Mul: return (real ? LLVMBuildFMul : LLVMBuildMul)(builder_, a, b, "");
    case Op::Div: return real ? LLVMBuildFDiv(builder_, a, b, "") : divide_integers(dtype, a, b);
    default: {
      // This gives b if that is NaN, as the processor's own instruction does; a NaN in a needs a second look.
      Value chosen = LLVMBuildSelect(
          builder_, op == Op::Max ? compare(Op::Less, dtype, b, a) : compare(Op::Less, dtype, a, b), a, b, "");
      return real ? LLVMBuildSelect(builder_, LLVMBuildFCmp(builder_, LLVMRealUNO, a, a, ""), a, chosen, "") : chosen;
    }
  }
}

Value Lanes::combine_lanes(Op op, DType dtype, Value vector) const {
  if (width_ <= 2) return width_ == 1 ? vector : with_width(1).combine(op, dtype, lane(vector, 0), lane(vector, 1));
  const Lanes half = with_width(width_ / 2);
  const auto part = [&](unsigned first) {
    return LLVMBuildShuffleVector(builder_, vector, LLVMGetPoison(type(dtype)),
                                  half.count_up(DType::Int32, offset(first), 1), "");
  };
  Value low = part(0);
  return half.combine_lanes(op, dtype, half.combine(op, dtype, low, part(width_ / 2)));
}

Value Lanes::real_function(Op op, DType dtype, std::span<const Value> arguments) const {
  Value x = arguments[0];
  if (op == Op::Sqrt) return intrinsic("llvm.sqrt", {type(dtype)}, {x});
  if (op == Op::Floor) return intrinsic("llvm.floor", {type(dtype)}, {x});
  if (op == Op::Round) return intrinsic("llvm.rint", {type(dtype)}, {x});
  if (!calls_library(op, dtype)) return emit_formula(*this, op, dtype, arguments);
  if (op != Op::Sigmoid) return library_call(std::string(ir::primitive(op).name), dtype, arguments);
  Value power = library_call("exp", dtype, std::array{LLVMBuildFNeg(builder_, x, "")});
  return combine(Op::Div, dtype, real(dtype, 1), combine(Op::Add, dtype, real(dtype, 1), power));
}

Value Lanes::compute(Op op, DType operand, DType result, std::span<const Value> arguments) const {
  Value a = arguments.front();
  Value b = arguments.back();
  const auto is_negative = [&] { return compare(Op::Less, operand, a, constant(operand, 0)); };
  switch (op) {
    case Op::Neg: return (is_floating(operand) ? LLVMBuildFNeg : LLVMBuildNeg)(builder_, a, "");
    case Op::Abs:
      if (is_floating(operand)) return intrinsic("llvm.fabs", {type(operand)}, {a});
      return LLVMBuildSelect(builder_, is_negative(), compute(Op::Neg, operand, result, arguments), a, "");
    case Op::Relu: return LLVMBuildSelect(builder_, is_negative(), constant(operand, 0), a, "");
    case Op::Not: return LLVMBuildNot(builder_, a, "");
    case Op::Cast: return cast(a, operand, result);
    case Op::Add:
    case Op::Sub:
    case Op::Mul:
    case Op::Div:
    case Op::Max:
    case Op::Min: return combine(op, operand, a, b);
    case Op::Equal:
    case Op::Less:
    case Op::LessEqual: return compare(op, operand, a, b);
    case Op::Select: return LLVMBuildSelect(builder_, a, arguments[1], b, "");
    case Op::Threefry: return emit_formula(*this, op, operand, arguments);
    default: return real_function(op, operand, arguments);
  }
}

}  // namespace cornu::cpu::llvm
