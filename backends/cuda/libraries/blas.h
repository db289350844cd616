#pragma once
// Matrix products by cuBLASLt. The GPU's context must be current in every call.

#include <cornu/core/buffer.h>
#include <cornu/core/dtype.h>

#include <cuda.h>

#include <array>
#include <memory>

struct cublasLtContext;  // NOLINT(readability-identifier-naming)

namespace cornu::cuda {

/// `batch` times c[m, n] = a[m, k] b[k, n], all dense and row-major.
struct ProductShape {
  DType dtype;
  int64_t batch;
  int64_t m;
  int64_t n;
  int64_t k;
  bool transpose_a;
  bool transpose_b;
  /// Whether float32 inputs may be rounded for the tensor cores.
  bool tf32 = false;
};

/// A product whose algorithm has been chosen. Any thread may run it.
class Product {
 public:
  virtual ~Product() = default;
  /// `bias` counts only if one was asked for.
  virtual void run(CUstream stream, const void* a, const void* b, void* c, const void* bias) const = 0;
};

class Blas {
 public:
  /// All products share the workspace, so they must all run on one stream.
  explicit Blas(Buffer workspace);

  /// Null if cuBLASLt has no algorithm. `alignments` are what a, b and c can be relied on to have, in bytes.
  /// `bias_alignment` is 0 for none; a bias has n values, and is added to each row.
  std::unique_ptr<Product> find(const ProductShape& shape, const std::array<uint32_t, 3>& alignments,
                                uint32_t bias_alignment) const;

 private:
  cublasLtContext* handle_ = nullptr;
  Buffer workspace_;
};

}  // namespace cornu::cuda
