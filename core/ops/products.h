#pragma once
// Matrix and tensor products.

#include <cornu/core/tensor.h>

#include <string>

namespace cornu::ops {

/// The matrix product over the last two axes, the others broadcast. An operand of rank 1 is a vector.
Tensor matmul(const Tensor& x1, const Tensor& x2);

/// A sum of products in Einstein's notation, such as "bij,bjk->bik" or "...i,ij". Operands are multiplied from left to
/// right.
Tensor einsum(const std::string& subscripts, const Tensors& operands);
/// The same with the operands as arguments.
template <class... Operands>
  requires(std::is_convertible_v<const Operands&, Tensor> && ...)
Tensor einsum(const std::string& subscripts, const Operands&... operands) {
  Tensors list;
  (list.push_back(operands), ...);
  return einsum(subscripts, list);
}

}  // namespace cornu::ops
