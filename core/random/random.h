#pragma once
// Random tensors. Each element's bits depend on the seed, the number of the draw and the element's row-major position,
// and so not on the backend, the mode or the threads. Parameters are numbers, or tensors that broadcast to the shape.

#include <cornu/core/random/seed.h>

namespace cornu::random {

/// Floats spread evenly over [minval, maxval).
Tensor uniform(const Shape& shape, const Tensor& minval = 0.0, const Tensor& maxval = 1.0, DType dtype = DType::Float32,
               const Seed& seed = {});
/// Floats from a normal distribution.
Tensor normal(const Shape& shape, const Tensor& mean = 0.0, const Tensor& stddev = 1.0, DType dtype = DType::Float32,
              const Seed& seed = {});
/// The same, limited to the part within two `stddev` of the mean.
Tensor truncated_normal(const Shape& shape, const Tensor& mean = 0.0, const Tensor& stddev = 1.0,
                        DType dtype = DType::Float32, const Seed& seed = {});
/// Integers spread evenly over [minval, maxval).
Tensor randint(const Shape& shape, int64_t minval, int64_t maxval, DType dtype = DType::Int32, const Seed& seed = {});
/// True, or 1, with that probability.
Tensor bernoulli(const Shape& shape, const Tensor& probability = 0.5, DType dtype = DType::Bool, const Seed& seed = {});
/// Floats from the gamma distribution of shape `alpha` and scale 1. No gradient reaches the parameters of these three.
Tensor gamma(const Shape& shape, const Tensor& alpha, DType dtype = DType::Float32, const Seed& seed = {});
/// Floats from the beta distribution.
Tensor beta(const Shape& shape, const Tensor& alpha, const Tensor& beta, DType dtype = DType::Float32,
            const Seed& seed = {});
/// The number of successes in `counts` trials, of which there are fewer than 2^31.
Tensor binomial(const Shape& shape, const Tensor& counts, const Tensor& probabilities, DType dtype = DType::Float32,
                const Seed& seed = {});

/// (batch, num_samples) class numbers, drawn from the softmax of each row of (batch, classes).
Tensor categorical(const Tensor& logits, int64_t num_samples, DType dtype = DType::Int32, const Seed& seed = {});
/// The slices along an axis in a random order.
Tensor shuffle(const Tensor& x, int64_t axis = 0, const Seed& seed = {});

/// Zeros each element with probability `rate`, in [0, 1), and divides the others by 1 - rate. Elements share their
/// fate along the axes where `noise_shape` is 1; kUnknown there stands for the input's size.
Tensor dropout(const Tensor& inputs, double rate, const std::optional<Shape>& noise_shape = std::nullopt,
               const Seed& seed = {});

}  // namespace cornu::random
