#pragma once
// The elementwise primitives as CUDA C++.

#include <cornu/core/ir/primitive.h>

#include <string>

namespace cornu::cuda {

/// The value whose bits lie in memory like this.
std::string constant_expression(DType dtype, uint64_t bits);

/// `op` of the named values, of which the first has the type `operand`.
std::string op_expression(ir::Op op, DType operand, DType result, const std::vector<std::string>& values);

}  // namespace cornu::cuda
