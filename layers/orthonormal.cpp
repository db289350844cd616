// In a source of its own, since Eigen is slow to compile.

#include <cornu/layers/orthonormal.h>

#include <Eigen/QR>

namespace cornu {

void orthonormalize(std::span<double> matrix, int64_t columns) {
  if (matrix.empty()) return;
  const int64_t rows = std::ssize(matrix) / columns;
  // Eigen is column-major, so it sees the transpose.
  Eigen::Map<Eigen::MatrixXd> transposed(matrix.data(), columns, rows);
  Eigen::MatrixXd tall = transposed;
  if (rows > columns) tall.transposeInPlace();

  const Eigen::HouseholderQR<Eigen::MatrixXd> factors(tall);
  Eigen::MatrixXd q = Eigen::MatrixXd::Identity(tall.rows(), tall.cols());
  factors.householderQ().applyThisOnTheLeft(q);
  for (Eigen::Index i = 0; i < q.cols(); ++i) {
    if (factors.matrixQR()(i, i) < 0) q.col(i) *= -1;
  }
  if (rows > columns) q.transposeInPlace();
  transposed = q;
}

}  // namespace cornu
