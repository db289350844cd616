#include <cornu/core/format.h>
#include <cornu/core/ops/ops.h>
#include <cornu/layers/normalization/affine.h>
#include <cornu/layers/normalization/group_normalization.h>

namespace cornu::layers {
namespace {
const Registration kGroupNormalization([] {
  register_builtin<GroupNormalization>("keras.layers", "GroupNormalization");
});
}  // namespace

GroupNormalization::GroupNormalization(const Options& options)
    : Layer(options), options_(checked("GroupNormalization", options)) {
  if (options.groups < 1 && options.groups != -1) {
    fail("GroupNormalization: groups must be positive or -1, got {}", options.groups);
  }
  set_supports_masking(true);
  set_full_precision();
  set_input_spec({.min_rank = 2});
}

Config GroupNormalization::get_config() const { return write_options(options_, Layer::get_config()); }

void GroupNormalization::build(const SpecTree& inputs) {
  const Shape& shape = inputs.leaf().shape;
  if (normalize_axis(options_.axis, shape.rank()) == 0) fail("axis can't be the batch axis, got {}", options_.axis);
  const int64_t channels = detail::known_sizes(shape, {options_.axis}).front();
  const int64_t groups = options_.groups == -1 ? channels : options_.groups;
  if (channels == 0 || channels % groups != 0) {
    fail("axis {} of its input must be a multiple of groups, {}, got shape {}", options_.axis, groups, shape);
  }
  if (options_.scale) gamma_ = add_weight("gamma", {channels}, detail::gamma_of(options_));
  if (options_.center) beta_ = add_weight("beta", {channels}, detail::beta_of(options_));
  set_input_spec({.rank = shape.rank(), .axes = {{options_.axis, channels}}});
  options_.groups = groups;
}

TensorTree GroupNormalization::call(const TensorTree& inputs, const CallOptions& /*options*/) {
  const Tensor x = ops::cast(inputs, dtype_policy().variable_dtype());
  const int64_t axis = normalize_axis(options_.axis, x.rank());
  const int64_t channels = x.dim(axis);
  const Ints& dims = x.shape().dims();
  const int64_t before = Shape(Ints(dims.begin() + 1, dims.begin() + axis)).numel();
  const int64_t after = Shape(Ints(dims.begin() + axis + 1, dims.end())).numel();
  const Tensor rows = ops::reshape(x, {x.dim(0), before, channels, after});

  // Positions are averaged first and channels second, so that the passes over x run along whole rows of channels.
  const auto group_mean = [&](const Tensor& values) {
    const int64_t size = channels / options_.groups;
    const Tensor by_channel = ops::reshape(ops::mean(values, {1, 3}), {x.dim(0), 1, options_.groups, size});
    return ops::reshape(ops::repeat(ops::mean(by_channel, -1), size, -1), {x.dim(0), 1, channels, 1});
  };
  const Tensor deviation = rows - group_mean(rows);
  Tensor gain = ops::rsqrt(group_mean(ops::square(deviation)) + options_.epsilon);
  if (gamma_.defined()) gain = gain * ops::expand_dims(gamma_, -1);
  const Tensor y = deviation * gain;
  return ops::reshape(beta_.defined() ? y + ops::expand_dims(beta_, -1) : y, x.shape());
}

}  // namespace cornu::layers
