#pragma once
// Matrix and tensor products.

#include <cornu/core/ops/axes.h>
#include <cornu/core/tensor.h>

#include <string>

namespace cornu::ops {

/// The matrix product over the last two axes, the others broadcast. An operand of rank 1 is a vector.
Tensor matmul(const Tensor& x1, const Tensor& x2);

/// The sum of products over the last `axes` axes of x1 and as many first ones of x2. The other axes stay, in order.
Tensor tensordot(const Tensor& x1, const Tensor& x2, int64_t axes = 2);
/// The same over the listed axes, pair by pair.
Tensor tensordot(const Tensor& x1, const Tensor& x2, const Axes& axes1, const Axes& axes2);
/// The same over x1's last axis and x2's last but one, or its only one. A scalar just multiplies.
Tensor dot(const Tensor& x1, const Tensor& x2);
/// The same over the last axis of each.
Tensor inner(const Tensor& x1, const Tensor& x2);
/// The matrix of each element of x1 times each of x2.
Tensor outer(const Tensor& x1, const Tensor& x2);
/// The sum of products of two tensors that have as many elements.
Tensor vdot(const Tensor& x1, const Tensor& x2);
/// The Kronecker product: a block for each element of x1, which is that times x2.
Tensor kron(const Tensor& x1, const Tensor& x2);
/// The Euclidean distance between each row of x, (..., m, d), and each of y, (..., n, d), as (..., m, n).
Tensor cdist(const Tensor& x, const Tensor& y);
/// The cross product of vectors of 3 elements, or of 2 with a third of 0. If both have 2, only the product's third
/// element is given. The vectors lie along `axisa` of x1, `axisb` of x2 and `axisc` of the result, or all along `axis`.
Tensor cross(const Tensor& x1, const Tensor& x2, int64_t axisa = -1, int64_t axisb = -1, int64_t axisc = -1,
             std::optional<int64_t> axis = std::nullopt);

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
