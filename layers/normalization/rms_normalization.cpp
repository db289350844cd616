#include <cornu/core/format.h>
#include <cornu/core/ops/ops.h>
#include <cornu/layers/normalization/affine.h>
#include <cornu/layers/normalization/rms_normalization.h>

#include <algorithm>

namespace cornu::layers {
namespace {
const Registration kLengthNormalizations([] {
  register_builtin<RMSNormalization>("keras.layers", "RMSNormalization");
  register_builtin<UnitNormalization>("keras.layers", "UnitNormalization");
});
}  // namespace

RMSNormalization::RMSNormalization(const Options& options)
    : Layer(options), options_(checked("RMSNormalization", options)) {
  detail::require_axes("RMSNormalization", options.axis);
  set_input_spec({.min_rank = 1});
}

Config RMSNormalization::get_config() const { return write_options(options_, Layer::get_config()); }

void RMSNormalization::build(const SpecTree& inputs) {
  const Shape& shape = inputs.leaf().shape;
  options_.axis.resolve(shape.rank());
  Ints axes = options_.axis.values();
  std::ranges::sort(axes);
  const Ints sizes = detail::known_sizes(shape, axes);
  const auto spreads = [](int64_t size, int64_t over) { return size == over || size == 1; };
  if (!std::equal(sizes.rbegin(), sizes.rend(), shape.dims().rbegin(), spreads)) {
    fail("axis must name the last axes of its input, got {} for shape {}", write_config(options_.axis), shape);
  }
  scale_ = add_weight("scale", sizes, {.initializer = "ones"});
  set_input_spec(detail::same_sizes(shape, axes));
  options_.axis = std::move(axes);
}

TensorTree RMSNormalization::call(const TensorTree& inputs, const CallOptions& /*options*/) {
  return ops::rms_normalization(inputs, scale_, options_.axis, options_.epsilon);
}

UnitNormalization::UnitNormalization(const Options& options) : Layer(options), options_(options) {
  detail::require_axes("UnitNormalization", options.axis);
  set_supports_masking(true);
  set_input_spec({.min_rank = 1});
}

Config UnitNormalization::get_config() const { return write_options(options_, Layer::get_config()); }

TensorTree UnitNormalization::call(const TensorTree& inputs, const CallOptions& /*options*/) {
  return ops::normalize(inputs, options_.axis, 2, 1e-12);
}

}  // namespace cornu::layers
