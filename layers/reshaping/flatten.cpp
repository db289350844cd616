#include <cornu/core/ops/shaping.h>
#include <cornu/layers/reshaping/flatten.h>

namespace cornu::layers {
namespace {
const Registration kFlatten([] { register_builtin<Flatten>("keras.layers", "Flatten"); });
}  // namespace

Flatten::Flatten(const Options& options) : Layer(options), options_(checked("Flatten", options)) {
  set_input_spec({.min_rank = 1});
}

Config Flatten::get_config() const { return write_options(options_, Layer::get_config()); }

TensorTree Flatten::call(const TensorTree& inputs, const CallOptions& /*options*/) {
  Tensor x = inputs;
  if (options_.data_format == "channels_first" && x.rank() > 2) x = ops::moveaxis(x, 1, -1);
  return ops::reshape(x, {x.dim(0), x.shape().with(0, 1).numel()});
}

}  // namespace cornu::layers
