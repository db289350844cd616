#pragma once
// Running sums and products along an axis, and their inverse.

#include <cornu/core/tensor.h>

#include <optional>

namespace cornu::ops {

/// The sum of each element and those before it, by default in the flattened tensor. Bools are counted in int32.
Tensor cumsum(const Tensor& x, std::optional<int64_t> axis = std::nullopt, std::optional<DType> dtype = std::nullopt);
/// The product, in the same way.
Tensor cumprod(const Tensor& x, std::optional<int64_t> axis = std::nullopt, std::optional<DType> dtype = std::nullopt);
/// Each element less the one before it, `n` times over. For bools, whether they differ.
Tensor diff(const Tensor& a, int64_t n = 1, int64_t axis = -1);

}  // namespace cornu::ops
