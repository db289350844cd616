#pragma once
// Diagonals of matrices. Diagonal `k` or `offset` lies so many places right of the main one.

#include <cornu/core/tensor.h>

namespace cornu::ops {

/// The matrix with a vector on that diagonal, or that diagonal of a matrix.
Tensor diag(const Tensor& x, int64_t k = 0);
/// The matrix with all of x on that diagonal.
Tensor diagflat(const Tensor& x, int64_t k = 0);
/// The diagonals of the matrices that two axes span, along a new last axis.
Tensor diagonal(const Tensor& x, int64_t offset = 0, int64_t axis1 = 0, int64_t axis2 = 1);
/// Their sums.
Tensor trace(const Tensor& x, int64_t offset = 0, int64_t axis1 = 0, int64_t axis2 = 1);

}  // namespace cornu::ops
