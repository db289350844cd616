#pragma once
// A matrix product as cuBLASLt describes it: D = alpha op(A) op(B) + beta C + bias, all stored by columns.

#include "tests/cuda_standin/driver/queue.h"

#include <cublasLt.h>

#include <array>

namespace cornu::standin {

struct ProductOptions {
  cublasComputeType_t compute;
  int32_t transpose_a = CUBLAS_OP_N;
  int32_t transpose_b = CUBLAS_OP_N;
  uint32_t epilogue = CUBLASLT_EPILOGUE_DEFAULT;
  const void* bias = nullptr;

  bool is_double() const { return compute == CUBLAS_COMPUTE_64F || compute == CUBLAS_COMPUTE_64F_PEDANTIC; }
};

struct MatrixLayout {
  cudaDataType type;
  int64_t rows;
  int64_t columns;
  int64_t leading;
  int32_t batch = 1;
  int64_t batch_stride = 0;
};

struct Product {
  ProductOptions options;
  std::array<MatrixLayout, 4> layouts;  ///< Of A, B, C and D.

  /// Checks that the parts agree.
  void check() const;
  /// A hash of all but the bias's address.
  uint64_t signature() const;
  /// Checks the matrices against the alignments of A, B, C, D and the bias.
  Work work(double alpha, double beta, const std::array<const void*, 4>& matrices,
            const std::array<uint32_t, 5>& alignments) const;
};

}  // namespace cornu::standin
