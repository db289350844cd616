#pragma once
// Ops that make tensors, or change their type.

#include <cornu/core/tensor.h>

#include <optional>

namespace cornu::ops {

/// A tensor of zeros.
Tensor zeros(const Shape& shape, DType dtype = DType::Float32);
/// A tensor of ones.
Tensor ones(const Shape& shape, DType dtype = DType::Float32);
/// `fill_value` broadcast to the shape.
Tensor full(const Shape& shape, const Tensor& fill_value, DType dtype = DType::Float32);

/// Zeros of x's shape and, by default, its type.
Tensor zeros_like(const Tensor& x, std::optional<DType> dtype = std::nullopt);
/// Ones of x's shape and, by default, its type.
Tensor ones_like(const Tensor& x, std::optional<DType> dtype = std::nullopt);
/// `fill_value` in x's shape and, by default, its type.
Tensor full_like(const Tensor& x, const Tensor& fill_value, std::optional<DType> dtype = std::nullopt);

/// The numbers from `start` up to but without `stop`; `arange(n)` counts from 0. The arguments are numbers or concrete
/// scalars. By default the type is int32 if all are integers, and else float32.
Tensor arange(const Tensor& start, const Tensor& stop = {}, const Tensor& step = {},
              std::optional<DType> dtype = std::nullopt);
/// An `n` by `m` matrix with ones on the diagonal `k` places right of the main one.
Tensor eye(int64_t n, std::optional<int64_t> m = std::nullopt, int64_t k = 0, DType dtype = DType::Float32);
/// `eye(n)`.
Tensor identity(int64_t n, DType dtype = DType::Float32);
/// An `n` by `m` matrix with ones on and below that diagonal.
Tensor tri(int64_t n, std::optional<int64_t> m = std::nullopt, int64_t k = 0, DType dtype = DType::Float32);
/// `num` evenly spaced numbers from `start` to `stop`, which is left out without `endpoint`.
Tensor linspace(double start, double stop, int64_t num = 50, bool endpoint = true, DType dtype = DType::Float32);
/// A new axis with 1 at each index and 0 elsewhere. An index outside [0, num_classes) gives only zeros.
Tensor one_hot(const Tensor& x, int64_t num_classes, int64_t axis = -1, DType dtype = DType::Float32);
/// `one_hot`, with 1 for each index that occurs along axis 1, or along the only axis.
Tensor multi_hot(const Tensor& inputs, int64_t num_classes, int64_t axis = -1, DType dtype = DType::Float32);

/// The values in another type. A float becomes an integer by rounding towards zero.
Tensor cast(const Tensor& x, DType dtype);
/// The same, but a value beyond the type's range becomes its nearest finite one.
Tensor saturate_cast(const Tensor& x, DType dtype);
/// `cast` if a type is given, and else x.
Tensor convert_to_tensor(const Tensor& x, std::optional<DType> dtype = std::nullopt);
/// x, since a tensor never changes.
Tensor copy(const Tensor& x);

}  // namespace cornu::ops
