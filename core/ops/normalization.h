#pragma once
// Ops that rescale by statistics. An undefined scale or offset is left out.

#include <cornu/core/ops/axes.h>
#include <cornu/core/tensor.h>

namespace cornu::ops {

/// x over its norm of that order along the axes, or over `epsilon` (by default 1e-7) if that is larger.
Tensor normalize(const Tensor& x, const Axes& axis = -1, int64_t order = 2,
                 std::optional<double> epsilon = std::nullopt);

/// (x - mean) / sqrt(variance + epsilon) * gamma + beta, with statistics taken along the axes. `gamma` and `beta` have
/// the sizes of those axes, in ascending order of axis. By default epsilon is 1e-7.
Tensor layer_normalization(const Tensor& x, const Tensor& gamma = {}, const Tensor& beta = {}, const Axes& axis = -1,
                           std::optional<double> epsilon = std::nullopt);

/// x / sqrt(mean(x^2) + epsilon) * scale, with the mean taken along the axes. `scale` broadcasts against x.
Tensor rms_normalization(const Tensor& x, const Tensor& scale = {}, const Axes& axis = -1,
                         std::optional<double> epsilon = std::nullopt);

/// `layer_normalization` with given statistics, as in inference. All but x are vectors along `axis`.
Tensor batch_normalization(const Tensor& x, const Tensor& mean, const Tensor& variance, int64_t axis,
                           const Tensor& offset = {}, const Tensor& scale = {}, double epsilon = 1e-3);

struct BatchNormalized {
  Tensor y;
  Tensor mean;
  Tensor variance;
};

/// The same with the batch's own statistics, taken along all other axes, which it also returns as vectors.
/// Unless `synchronized`, each rank of a DataParallel uses those of its own share, and their mean is returned.
/// Keras has no such op, so a Functional graph can use it only inside a layer.
BatchNormalized batch_normalization_training(const Tensor& x, int64_t axis, const Tensor& offset = {},
                                             const Tensor& scale = {}, double epsilon = 1e-3, bool synchronized = true);

}  // namespace cornu::ops
