#include <cornu/core/format.h>
#include <cornu/core/ops/ops.h>
#include <cornu/layers/normalization/affine.h>
#include <cornu/layers/preprocessing/normalization.h>

#include <algorithm>

namespace cornu::layers {
namespace {

const Registration kNormalization([] { register_builtin<Normalization>("keras.layers", "Normalization"); });

/// The axes that `kept` does not name.
Ints other_axes(const Axes& kept, int64_t rank) {
  Ints axes;
  std::ranges::set_difference(Axes().resolve(rank), kept.sorted(rank), std::back_inserter(axes));
  return axes;
}

/// Statistics in float64 that take in one batch after another, by the update of Chan, Golub and LeVeque.
struct RunningMoments {
  void add(const Tensor& batch, const Ints& axes) {
    const auto [batch_mean, batch_variance] = ops::moments(ops::cast(batch, DType::Float64), axes);
    const double added = static_cast<double>(batch.numel()) / static_cast<double>(batch_mean.numel());
    count += added;
    const double share = added / count;
    const Tensor shift = batch_mean - mean;
    mean = mean + (shift * share);
    variance = ((variance + (ops::square(shift) * share)) * (1 - share)) + (batch_variance * share);
  }

  double count = 0;
  Tensor mean = Tensor::scalar(0, DType::Float64);
  Tensor variance = mean;
};

}  // namespace

Normalization::Normalization(const Options& options) : Adaptable(options), options_(checked("Normalization", options)) {
  options_.axis = options.axis.values();
  set_full_precision();
  if (options.mean.has_value() != options.variance.has_value()) {
    fail("Normalization: mean and variance must be given together");
  }
  if (options.mean && options.mean->shape() != options.variance->shape()) {
    fail("Normalization: mean and variance must have one shape, got {} and {}", options.mean->shape(),
         options.variance->shape());
  }
  if (options.mean && options.mean->shape().rank() > std::ssize(options.axis.values())) {
    fail("Normalization: mean must have at most as many axes as axis names, got shape {} for {}", options.mean->shape(),
         write_config(options.axis));
  }
  set_supports_masking(true);
  set_input_spec({});
}

Config Normalization::get_config() const { return write_options(options_, Layer::get_config()); }

Tensor Normalization::statistic(const std::optional<Numbers>& given, const Variable& adapted) const {
  if (!built()) fail<StateError>("{} is not built yet, so it has no statistics", describe());
  return given ? ops::broadcast_to(given->as(dtype_policy().variable_dtype()), sizes_) : adapted.value();
}

Tensor Normalization::mean() const { return statistic(options_.mean, mean_); }
Tensor Normalization::variance() const { return statistic(options_.variance, variance_); }

void Normalization::build(const SpecTree& inputs) {
  const Shape& shape = inputs.leaf().shape;
  sizes_ = detail::known_sizes(shape, options_.axis.sorted(shape.rank()));
  if (options_.mean) {
    const Ints& given = options_.mean->shape().dims();
    const auto spreads = [](int64_t size, int64_t over) { return size == over || size == 1; };
    if (!std::equal(given.rbegin(), given.rend(), sizes_.dims().rbegin(), spreads)) {
      fail("a mean of shape {} does not fit axis {} of shape {}", Shape(given), write_config(options_.axis), shape);
    }
  } else {
    mean_ = add_weight("mean", sizes_, {.initializer = "zeros", .trainable = false});
    variance_ = add_weight("variance", sizes_, {.initializer = "ones", .trainable = false});
    // Keras's files have it, though Keras no longer counts in it.
    add_weight("count", {}, {.dtype = DType::Int32, .trainable = false});
  }
  set_input_spec(detail::same_sizes(shape, options_.axis.values()));
}

TensorTree Normalization::call(const TensorTree& inputs, const CallOptions& /*options*/) {
  const Tensor x = ops::cast(inputs, dtype_policy().variable_dtype());
  const Ints spread = other_axes(options_.axis, x.rank());
  const Tensor centre = ops::expand_dims(mean(), spread);
  const Tensor deviation = ops::maximum(ops::sqrt(ops::expand_dims(variance(), spread)), 1e-7);
  return options_.invert ? centre + (x * deviation) : (x - centre) / deviation;
}

void Normalization::learn_from(NextBatch next) {
  if (options_.mean) fail<StateError>("{} was given its mean and variance, so it can't adapt", describe());
  RunningMoments moments;
  for (Tensor batch = next(); batch.defined(); batch = next()) {
    build_for(batch.spec());
    const Ints kept = options_.axis.sorted(batch.rank());
    if (Shape(detail::known_sizes(batch.shape(), kept)) != sizes_) {
      fail("{}: adapt expected the sizes {} on axis {}, got shape {}", describe(), sizes_, write_config(options_.axis),
           batch.shape());
    }
    moments.add(batch, other_axes(options_.axis, batch.rank()));
  }
  mean_.assign(moments.mean);
  variance_.assign(moments.variance);
}

}  // namespace cornu::layers
