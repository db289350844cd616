#pragma once

#include <cornu/core/tensor.h>

#include <optional>

namespace cornu::ops {

/// softmax(query key' * scale + bias) value for each head, of shape (batch, T, heads, value depth).
///
/// `query` is (batch, T, heads, depth); `key` and `value` are (batch, S, key heads, depth), where each key head serves
/// an equal run of query heads. `bias` and `mask` broadcast to (batch, heads, T, S), and a query sees a key where the
/// mask is true. With `is_causal`, query t sees no key after t. One that sees no key gives the mean value.
/// By default the scale is 1 / sqrt(depth).
Tensor dot_product_attention(const Tensor& query, const Tensor& key, const Tensor& value, const Tensor& bias = {},
                             const Tensor& mask = {}, std::optional<double> scale = std::nullopt,
                             bool is_causal = false);

}  // namespace cornu::ops
