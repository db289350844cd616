#pragma once
// Tensors from and to Eigen's matrices and arrays, in either storage order. `cornu.h` leaves this header out: a program
// that includes it needs Eigen 3.4 on its own include path.

#include <cornu/core/error.h>
#include <cornu/core/tensor.h>

#include <Eigen/Core>

namespace cornu::data {

/// A matrix that is laid out as a tensor is.
template <Element T>
using RowMajorMatrix = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

namespace detail {

template <class Derived>
Shape eigen_shape(const Eigen::DenseBase<Derived>& values) {
  return Derived::ColsAtCompileTime == 1 ? Shape{values.rows()} : Shape{values.rows(), values.cols()};
}

}  // namespace detail

/// A copy of any dense expression, of shape (rows, cols). A column vector gives shape (rows,).
template <class Derived>
Tensor from_eigen(const Eigen::DenseBase<Derived>& values) {
  using T = typename Derived::Scalar;
  const TensorSpec spec{detail::eigen_shape(values), dtype_of<T>};
  Buffer buffer = Buffer::allocate(spec.bytes());
  Eigen::Map<RowMajorMatrix<T>>(buffer.as<T>(), values.rows(), values.cols()) = values.derived().matrix();
  return Tensor::adopt(std::move(buffer), spec);
}

/// The same without a copy, for a row-major matrix or a vector. The rules of `Tensor::borrow` apply.
template <class Derived>
Tensor borrow_eigen(const Eigen::PlainObjectBase<Derived>& values) {
  static_assert(Derived::IsRowMajor || Derived::IsVectorAtCompileTime,
                "a column-major matrix must be copied: use from_eigen");
  return Tensor::borrow(values.data(), detail::eigen_shape(values));
}
template <class Derived>
Tensor borrow_eigen(const Eigen::PlainObjectBase<Derived>&& values) = delete;

/// The values of a tensor of rank 2, or of rank 1 as a column, in place. `T` must be the tensor's type.
template <Element T = float>
Eigen::Map<const RowMajorMatrix<T>> eigen_view(const Tensor& tensor) {
  if (tensor.rank() != 1 && tensor.rank() != 2) {
    throw ArgumentError("a matrix needs a tensor of rank 1 or 2, got shape " + to_string(tensor.shape()));
  }
  return {tensor.data<T>().data(), tensor.dim(0), tensor.rank() == 2 ? tensor.dim(1) : 1};
}
template <Element T = float>
void eigen_view(const Tensor&& tensor) = delete;

/// A copy, converted to the element type of `Matrix`. A size that `Matrix` fixes must match.
template <class Matrix = Eigen::MatrixXf>
Matrix to_eigen(const Tensor& tensor) {
  return with_type(tensor.dtype(), [&]<class T>(T) {
    const auto view = eigen_view<T>(tensor);
    const bool as_row = tensor.rank() == 1 && Matrix::RowsAtCompileTime == 1;
    const Eigen::Map<const RowMajorMatrix<T>> values(view.data(), as_row ? 1 : view.rows(),
                                                     as_row ? view.rows() : view.cols());
    const auto fits = [](Eigen::Index size, Eigen::Index fixed, Eigen::Index most) {
      return (fixed == Eigen::Dynamic || size == fixed) && (most == Eigen::Dynamic || size <= most);
    };
    if (!fits(values.rows(), Matrix::RowsAtCompileTime, Matrix::MaxRowsAtCompileTime) ||
        !fits(values.cols(), Matrix::ColsAtCompileTime, Matrix::MaxColsAtCompileTime)) {
      throw ArgumentError("a tensor of shape " + to_string(tensor.shape()) + " does not fit the matrix's fixed size");
    }
    return Matrix(values.template cast<typename Matrix::Scalar>());
  });
}

}  // namespace cornu::data
