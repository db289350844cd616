#include <cornu/backends/reference/kernels.h>

// The host program's OpenMP settings must not change what the oracle does.
#define EIGEN_DONT_PARALLELIZE
#include <Eigen/Core>

namespace cornu::reference {
namespace {

using Matrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

Matrix matrix_at(const Reals& values, int64_t batch, const Shape& shape, bool transposed) {
  const Eigen::Map<const Matrix> stored(values.data() + (batch * shape[-2] * shape[-1]), shape[-2], shape[-1]);
  return transposed ? Matrix(stored.transpose()) : Matrix(stored);
}

}  // namespace

Array matmul(const Array& a, const Array& b, ir::attr::MatMul swaps, const TensorSpec& result) {
  const int64_t batches = result.shape.rank() == 3 ? result.shape[0] : 1;
  const Reals left = widen<double>(a);
  const Reals right = widen<double>(b);
  Reals products;
  products.reserve(result.shape.numel());
  for (int64_t batch = 0; batch < batches; ++batch) {
    const Matrix product = matrix_at(left, batch, a.spec.shape, swaps.transpose_a) *
                           matrix_at(right, batch, b.spec.shape, swaps.transpose_b);
    products.insert(products.end(), product.data(), product.data() + product.size());
  }
  return narrow(products, result);
}

}  // namespace cornu::reference
