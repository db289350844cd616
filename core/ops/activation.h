#pragma once
// Activation functions.

#include <cornu/core/ops/axes.h>
#include <cornu/core/tensor.h>

namespace cornu::ops {

/// max(x, 0); NaN stays.
Tensor relu(const Tensor& x);
/// 1 / (1 + exp(-x)). The result carries x as its logits.
Tensor sigmoid(const Tensor& x);
/// log(1 + exp(x)).
Tensor softplus(const Tensor& x);
/// x * sigmoid(x).
Tensor silu(const Tensor& x);
/// x times the normal distribution function of x, exactly or by the tanh approximation.
Tensor gelu(const Tensor& x, bool approximate = true);
/// x where it is positive, else alpha * (exp(x) - 1).
Tensor elu(const Tensor& x, double alpha = 1.0);
/// x where it is not negative, else negative_slope * x.
Tensor leaky_relu(const Tensor& x, double negative_slope = 0.2);
/// x where it is above the threshold, else `default_value`.
Tensor threshold(const Tensor& x, double threshold, double default_value);

/// exp(x) over its sum along the axes. Along the last axis alone, the result carries x as its logits.
Tensor softmax(const Tensor& x, const Axes& axis = -1);
/// The logarithm of `softmax`, without its underflow.
Tensor log_softmax(const Tensor& x, const Axes& axis = -1);

}  // namespace cornu::ops
