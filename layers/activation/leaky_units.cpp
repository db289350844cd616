#include <cornu/core/format.h>
#include <cornu/core/ops/ops.h>
#include <cornu/layers/activation/leaky_units.h>

#include <algorithm>

namespace cornu::layers {
namespace {

const Registration kLeakyUnits([] {
  register_builtin<LeakyReLU>("keras.layers", "LeakyReLU");
  register_builtin<PReLU>("keras.layers", "PReLU");
  register_builtin<ELU>("keras.layers", "ELU");
});

}  // namespace

LeakyReLU::LeakyReLU(const Options& options) : Layer(options), options_(checked("LeakyReLU", options)) {
  set_supports_masking(true);
}

LeakyReLU LeakyReLU::from_config(const Config& config) {
  Config renamed = config;
  // The argument's earlier name, which Keras still takes.
  if (const std::optional<Config> alpha = renamed.take("alpha")) renamed.set("negative_slope", *alpha);
  return LeakyReLU(ConfigReader(std::move(renamed)).finish<Options>());
}

Config LeakyReLU::get_config() const { return write_options(options_, Layer::get_config()); }

TensorTree LeakyReLU::call(const TensorTree& inputs, const CallOptions& /*options*/) {
  return ops::leaky_relu(inputs, options_.negative_slope);
}

PReLU::PReLU(const Options& options) : Layer(options), options_(checked("PReLU", options)) {
  // Keras saves it as a list.
  if (options.shared_axes.is_single()) options_.shared_axes = options.shared_axes.values();
  set_supports_masking(true);
  set_input_spec({.min_rank = 1});
}

Config PReLU::get_config() const { return write_options(options_, Layer::get_config()); }

void PReLU::build(const SpecTree& inputs) {
  const Shape& shape = inputs.leaf().shape;
  const Ints shared = options_.shared_axes.is_none() ? Ints() : options_.shared_axes.resolve(shape.rank());
  InputSpec spec{.rank = shape.rank()};
  Ints sizes(static_cast<size_t>(shape.rank() - 1), 1);
  for (int64_t axis = 1; axis < shape.rank(); ++axis) {
    if (std::ranges::count(shared, axis) > 0) continue;
    if (shape[axis] == kUnknown) fail("axis {} must be known or among the shared_axes, got shape {}", axis, shape);
    sizes[axis - 1] = shape[axis];
    spec.axes.emplace_back(axis, shape[axis]);
  }
  alpha_ = add_weight("alpha", sizes,
                      {.initializer = options_.alpha_initializer,
                       .regularizer = options_.alpha_regularizer,
                       .constraint = options_.alpha_constraint});
  set_input_spec(std::move(spec));
}

TensorTree PReLU::call(const TensorTree& inputs, const CallOptions& /*options*/) {
  const Tensor x = ops::cast(inputs, compute_dtype());
  return ops::relu(x) - ops::relu(-x) * alpha_;
}

ELU::ELU(const Options& options) : Layer(options), options_(checked("ELU", options)) { set_supports_masking(true); }

Config ELU::get_config() const { return write_options(options_, Layer::get_config()); }

TensorTree ELU::call(const TensorTree& inputs, const CallOptions& /*options*/) {
  return ops::elu(inputs, options_.alpha);
}

}  // namespace cornu::layers
