#pragma once
// Ops that pick elements. A negative index counts from the end; one out of range is an error that gives its value.

#include <cornu/core/tensor.h>

#include <optional>

namespace cornu::ops {

/// `x[key]`, for a key that is put together at run time.
Tensor get_item(const Tensor& x, const std::vector<Index>& key);
/// The slices of x at `indices` along an axis, which gives way to their shape. By default x is flattened.
Tensor take(const Tensor& x, const Tensor& indices, std::optional<int64_t> axis = std::nullopt);
/// An element for each of `indices`, which has x's rank and broadcasts with it on the other axes.
Tensor take_along_axis(const Tensor& x, const Tensor& indices, std::optional<int64_t> axis = std::nullopt);
/// x with zeros above diagonal `k` of its last two axes.
Tensor tril(const Tensor& x, int64_t k = 0);
/// x with zeros below diagonal `k` of its last two axes.
Tensor triu(const Tensor& x, int64_t k = 0);

}  // namespace cornu::ops
