#include <cornu/core/format.h>
#include <cornu/core/ops/ops.h>
#include <cornu/layers/normalization/affine.h>
#include <cornu/layers/normalization/layer_normalization.h>

#include <algorithm>

namespace cornu::layers {
namespace {
const Registration kLayerNormalization([] {
  register_builtin<LayerNormalization>("keras.layers", "LayerNormalization");
});
}  // namespace

LayerNormalization::LayerNormalization(const Options& options)
    : Layer(options), options_(checked("LayerNormalization", options)) {
  detail::require_axes("LayerNormalization", options.axis);
  set_supports_masking(true);
  set_full_precision();
  set_input_spec({.min_rank = 1});
}

Config LayerNormalization::get_config() const { return write_options(options_, Layer::get_config()); }

void LayerNormalization::build(const SpecTree& inputs) {
  const Shape& shape = inputs.leaf().shape;
  options_.axis.resolve(shape.rank());
  // Keras sorts the axes as they were given, negative ones first, and the weights' shape follows that order.
  Ints axes = options_.axis.values();
  std::ranges::sort(axes);
  const bool has_gamma = options_.scale || options_.rms_scaling;
  const bool has_beta = options_.center && !options_.rms_scaling;
  if (has_gamma || has_beta) {
    const Ints sizes = detail::known_sizes(shape, axes);
    if (has_gamma) gamma_ = add_weight("gamma", sizes, detail::gamma_of(options_));
    if (has_beta) beta_ = add_weight("beta", sizes, detail::beta_of(options_));
    set_input_spec(detail::same_sizes(shape, axes));
  }
  options_.axis = std::move(axes);
}

TensorTree LayerNormalization::call(const TensorTree& inputs, const CallOptions& /*options*/) {
  const Tensor x = ops::cast(inputs, dtype_policy().variable_dtype());
  const Ints axes = options_.axis.sorted(x.rank());
  Ints sizes;
  Ints spread(static_cast<size_t>(x.rank()), 1);
  for (const int64_t axis : axes) {
    sizes.push_back(x.dim(axis));
    spread[static_cast<size_t>(axis)] = x.dim(axis);
  }
  if (options_.rms_scaling) {
    return x * ops::rsqrt(ops::var(x, axes, true) + options_.epsilon) * ops::reshape(gamma_, spread);
  }
  const auto in_axis_order = [&](const Variable& weight) {
    return weight.defined() ? ops::reshape(weight, sizes) : Tensor();
  };
  return ops::layer_normalization(x, in_axis_order(gamma_), in_axis_order(beta_), axes, options_.epsilon);
}

}  // namespace cornu::layers
