#include <cornu/core/format.h>
#include <cornu/core/ops/ops.h>
#include <cornu/layers/normalization/affine.h>
#include <cornu/layers/normalization/batch_normalization.h>

#include <cmath>

namespace cornu {

Config ConfigTraits<layers::RenormClipping>::write(const layers::RenormClipping& limits) {
  Config config = Config::dict();
  layers::RenormClipping::visit_fields(limits, [&](std::string_view name, std::optional<double> limit, auto&&...) {
    if (limit) config.set(name, *limit);
  });
  return config;
}

layers::RenormClipping ConfigTraits<layers::RenormClipping>::read(const Config& config) {
  return ConfigReader(config).finish<layers::RenormClipping>();
}

namespace layers {
namespace {

const Registration kBatchNormalization([] {
  register_builtin<BatchNormalization>("keras.layers", "BatchNormalization");
});

/// The statistics of each feature over the steps that the mask, if any, keeps. Both are 0 where it keeps none.
ops::Moments feature_moments(const Tensor& x, int64_t feature_axis, const TensorTree& mask) {
  Ints axes;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    if (axis != normalize_axis(feature_axis, x.rank())) axes.push_back(axis);
  }
  if (mask.is_none()) return ops::moments(x, axes);
  if (mask.leaf().rank() != x.rank() - 1) {
    fail("expected a mask with one axis less than the input's shape {}, got shape {}", x.shape(), mask.leaf().shape());
  }
  const Tensor kept = ops::broadcast_to(ops::expand_dims(ops::cast(mask, DType::Bool), -1), x.shape());
  const Tensor count = ops::maximum(ops::sum(kept, axes), 1);
  const Tensor mean = ops::sum(ops::where(kept, x, 0), axes) / count;
  const Tensor deviation = ops::where(kept, x - ops::expand_dims(mean, axes), 0);
  return {mean, ops::sum(ops::square(deviation), axes) / count};
}

void follow(const Variable& average, const Tensor& value, double momentum) {
  average.assign(average * momentum + value * (1 - momentum));
}

}  // namespace

BatchNormalization::BatchNormalization(const Options& options)
    : Layer(options), options_(checked("BatchNormalization", options)) {
  const RenormClipping limits = checked("BatchNormalization", options.renorm_clipping.value_or(RenormClipping()));
  if (limits.rmin && limits.rmax && *limits.rmin > *limits.rmax) {
    fail("BatchNormalization: rmin must be at most rmax, got {} and {}", *limits.rmin, *limits.rmax);
  }
  if (options.renorm) options_.renorm_clipping = limits;
  set_supports_masking(true);
  set_full_precision();
  set_input_spec({.min_rank = 1});
}

Config BatchNormalization::get_config() const { return write_options(options_, Layer::get_config()); }

void BatchNormalization::build(const SpecTree& inputs) {
  const Shape& shape = inputs.leaf().shape;
  const int64_t features = detail::known_sizes(shape, {options_.axis}).front();
  if (options_.scale) gamma_ = add_weight("gamma", {features}, detail::gamma_of(options_));
  if (options_.center) beta_ = add_weight("beta", {features}, detail::beta_of(options_));

  const auto add_statistic = [&](std::string_view name, const Ref<Initializer>& initializer) {
    return add_weight(name, {features}, {.initializer = initializer, .trainable = false});
  };
  moving_mean_ = add_statistic("moving_mean", options_.moving_mean_initializer);
  moving_variance_ = add_statistic("moving_variance", options_.moving_variance_initializer);
  if (options_.renorm) {
    moving_stddev_ = add_statistic("moving_stddev", "zeros");
    renorm_mean_ = add_statistic("renorm_mean", options_.moving_mean_initializer);
    renorm_stddev_ = add_statistic("renorm_stddev", "zeros");
    moving_stddev_.assign(ops::sqrt(moving_variance_));
    renorm_stddev_.assign(moving_stddev_);
  }
  set_input_spec({.rank = shape.rank(), .axes = {{options_.axis, features}}});
}

TensorTree BatchNormalization::call(const TensorTree& inputs, const CallOptions& options) {
  const Tensor x = ops::cast(inputs, dtype_policy().variable_dtype());
  const Tensor gamma = detail::value_if_any(gamma_);
  const Tensor beta = detail::value_if_any(beta_);
  if (!options.training || !trainable()) {
    return ops::batch_normalization(x, moving_mean_, moving_variance_, options_.axis, beta, gamma, options_.epsilon);
  }

  ops::BatchNormalized batch;
  if (options.mask.is_none() && !options_.renorm) {
    batch = ops::batch_normalization_training(x, options_.axis, beta, gamma, options_.epsilon, options_.synchronized);
  } else {
    const auto [mean, variance] = feature_moments(x, options_.axis, options.mask);
    if (options_.renorm) return renormalized(x, mean, variance);
    batch = {ops::batch_normalization(x, mean, variance, options_.axis, beta, gamma, options_.epsilon), mean, variance};
  }
  follow(moving_mean_, batch.mean, options_.momentum);
  follow(moving_variance_, batch.variance, options_.momentum);
  return batch.y;
}

// Ioffe (2017): the normalized batch becomes x * r + d, where r and d count as constants and lead from the batch's
// statistics to the running ones.
Tensor BatchNormalization::renormalized(const Tensor& x, const Tensor& mean, const Tensor& variance) const {
  const RenormClipping limits = options_.renorm_clipping.value_or(RenormClipping());
  const auto bound = [](std::optional<double> limit, double sign = 1) {
    return limit ? Tensor(sign * *limit) : Tensor();
  };
  const Tensor stddev = ops::sqrt(variance + options_.epsilon);
  const Tensor running = ops::maximum(renorm_stddev_, std::sqrt(options_.epsilon));
  Tensor r = ops::stop_gradient(ops::clip(stddev / running, bound(limits.rmin), bound(limits.rmax)));
  Tensor d = ops::stop_gradient(ops::clip((mean - renorm_mean_) / running, bound(limits.dmax, -1), bound(limits.dmax)));
  if (gamma_.defined()) {
    r = r * gamma_;
    d = d * gamma_;
  }
  if (beta_.defined()) d = d + beta_;

  follow(renorm_mean_, mean, options_.renorm_momentum);
  follow(renorm_stddev_, stddev, options_.renorm_momentum);
  follow(moving_mean_, mean, options_.momentum);
  follow(moving_stddev_, stddev, options_.momentum);
  moving_variance_.assign(ops::relu(ops::square(moving_stddev_) - options_.epsilon));
  return ops::batch_normalization(x, mean, variance, options_.axis, d, r, options_.epsilon);
}

}  // namespace layers
}  // namespace cornu
