#pragma once

#include <cornu/core/plan/steps.h>

namespace cornu::plan {

/// Writes the body of a loop nest and the operands that go with it. Equal instructions are written once.
class NestBuilder {
 public:
  NestBuilder(int64_t size, const Arrays& arrays);

  int constant(DType dtype, uint64_t bits);
  /// Reads any array. A scalar constant and a counting array need no memory.
  int load(ArrayId array, const kernel::Layout& layout);
  int compute(ir::Op op, DType dtype, std::vector<int> arguments);
  void store(ArrayId array, const kernel::Layout& layout, int value);
  void accumulate(ir::Op op, ArrayId array, const kernel::Layout& layout, int value);
  /// An instruction that has no operand.
  int add(kernel::Instruction instruction);

  Call finish(std::string scope);

 private:
  int new_operand(ArrayId array, Use use, ir::Op combine = ir::Op::Add);

  const Arrays& arrays_;
  Call call_;
  std::vector<kernel::Instruction> body_;
  std::vector<kernel::Instruction> writes_;
};

}  // namespace cornu::plan
