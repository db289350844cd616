#pragma once
// Activation functions.

#include <cornu/core/ops/axes.h>
#include <cornu/core/tensor.h>

namespace cornu::ops {

/// max(x, 0); NaN stays.
Tensor relu(const Tensor& x);
/// min(max(x, 0), 6).
Tensor relu6(const Tensor& x);
/// `keras.activations.relu`: min(x, max_value) above the threshold, and negative_slope * (x - threshold) elsewhere.
Tensor general_relu(const Tensor& x, double negative_slope = 0.0, std::optional<double> max_value = std::nullopt,
                    double threshold = 0.0);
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
/// `elu`, with the slope and the scale that keep a mean of 0 and a variance of 1.
Tensor selu(const Tensor& x);
/// x where it is positive, else alpha * (exp(x / alpha) - 1).
Tensor celu(const Tensor& x, double alpha = 1.0);
/// relu6(x + 3) / 6.
Tensor hard_sigmoid(const Tensor& x);
/// x * hard_sigmoid(x).
Tensor hard_silu(const Tensor& x);
/// Other names of `silu` and `hard_silu`.
inline Tensor swish(const Tensor& x) { return silu(x); }
inline Tensor hard_swish(const Tensor& x) { return hard_silu(x); }
/// x limited to [-1, 1].
Tensor hard_tanh(const Tensor& x);
/// 0 within the threshold of 0, and x elsewhere.
Tensor hard_shrink(const Tensor& x, double threshold = 0.5);
/// x moved towards 0 by the threshold, but not past it.
Tensor soft_shrink(const Tensor& x, double threshold = 0.5);
/// x - tanh(x).
Tensor tanh_shrink(const Tensor& x);
/// log(sigmoid(x)), without its underflow.
Tensor log_sigmoid(const Tensor& x);
/// x / (1 + |x|).
Tensor softsign(const Tensor& x);
/// (x + 1)^2 / 4 between -1 and 1, and relu(x) elsewhere.
Tensor sparse_plus(const Tensor& x);
/// (x + 1) / 2 limited to [0, 1].
Tensor sparse_sigmoid(const Tensor& x);
/// (x + sqrt(x^2 + b)) / 2.
Tensor squareplus(const Tensor& x, double b = 4);
/// The first half of an axis times the sigmoid of the second.
Tensor glu(const Tensor& x, int64_t axis = -1);

/// exp(x) over its sum along the axes. Along the last axis alone, the result carries x as its logits.
Tensor softmax(const Tensor& x, const Axes& axis = -1);
/// The logarithm of `softmax`, without its underflow.
Tensor log_softmax(const Tensor& x, const Axes& axis = -1);
/// relu(x - tau) along an axis. As in Keras, tau is (s - 1) / k, where k is the size of the support and s the sum of
/// its k running sums, largest element first. The result adds up to 1 only where k is 1.
Tensor sparsemax(const Tensor& x, int64_t axis = -1);

}  // namespace cornu::ops
