#pragma once
// Cross-entropies. `output` holds probabilities unless `from_logits`. Probabilities that come straight from `softmax`
// or `sigmoid` carry their logits, which are used instead; others are clipped to [1e-7, 1 - 1e-7].

#include <cornu/core/tensor.h>

namespace cornu::ops {

/// The loss of each element, against a target of the same shape.
Tensor binary_crossentropy(const Tensor& target, const Tensor& output, bool from_logits = false);
/// The loss of each distribution along `axis`, against a target of the same shape.
Tensor categorical_crossentropy(const Tensor& target, const Tensor& output, bool from_logits = false,
                                int64_t axis = -1);
/// The same against class numbers, which lack that axis or have it with size 1. A label that is out of range or not
/// whole is an error.
Tensor sparse_categorical_crossentropy(const Tensor& target, const Tensor& output, bool from_logits = false,
                                       int64_t axis = -1);

}  // namespace cornu::ops
