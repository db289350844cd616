#pragma once

#include <cornu/core/ir/primitive.h>

#include <llvm-c/Core.h>

namespace cornu::cpu::llvm {

using Value = LLVMValueRef;

/// Emits the elementwise primitives on vectors of one width. A width of 1 means scalars. Bools are i1, and
/// float16 and bfloat16 are i16.
class Lanes {
 public:
  Lanes(LLVMModuleRef module, LLVMBuilderRef builder, unsigned width)
      : module_(module), builder_(builder), width_(width) {}

  unsigned width() const { return width_; }
  LLVMBuilderRef builder() const { return builder_; }
  LLVMTypeRef type(DType dtype) const;
  Lanes with_width(unsigned width) const { return {module_, builder_, width}; }

  /// The value with these bits in every lane.
  Value constant(DType dtype, uint64_t bits) const;
  Value real(DType dtype, double value) const;
  /// A scalar in every lane.
  Value spread(Value scalar) const;
  /// `start`, `start + stride` and so on, from an int64 scalar.
  Value count_up(DType dtype, Value start, int64_t stride) const;

  /// `stride` is the distance between lanes in memory, in elements.
  Value load(DType dtype, Value address, int64_t stride) const;
  void store(DType dtype, Value address, int64_t stride, Value value) const;
  Value element_address(DType dtype, Value base, Value offset) const;

  /// `operand` is the type of the last argument.
  Value compute(ir::Op op, DType operand, DType result, std::span<const Value> arguments) const;
  Value combine(ir::Op op, DType dtype, Value a, Value b) const;
  /// All the lanes combined into a scalar, pairwise.
  Value combine_lanes(ir::Op op, DType dtype, Value vector) const;

  Value intrinsic(const char* name, std::initializer_list<LLVMTypeRef> overloads,
                  std::initializer_list<Value> arguments) const;
  Value offset(int64_t value) const;

 private:
  LLVMContextRef context() const { return LLVMGetModuleContext(module_); }
  Value lane(Value vector, unsigned index) const;
  Value with_lane(Value vector, unsigned index, Value scalar) const;
  Value cast(Value x, DType from, DType to) const;
  Value compare(ir::Op op, DType dtype, Value a, Value b) const;
  Value divide_integers(DType dtype, Value a, Value b) const;
  Value real_function(ir::Op op, DType dtype, std::span<const Value> arguments) const;
  /// Calls the C library's function on each lane.
  Value library_call(std::string name, DType dtype, std::span<const Value> arguments) const;

  LLVMModuleRef module_;
  LLVMBuilderRef builder_;
  unsigned width_;
};

/// Whether the primitive becomes a call to the C library.
bool calls_library(ir::Op op, DType dtype);

/// A primitive written out as the arithmetic of core/kernel/formulas.h or double_formulas.h; null if they lack it.
Value emit_formula(const Lanes& lanes, ir::Op op, DType dtype, std::span<const Value> arguments);
/// Likewise a cast between float32 and a half type.
Value emit_half_cast(const Lanes& lanes, Value x, DType from, DType to);

}  // namespace cornu::cpu::llvm
