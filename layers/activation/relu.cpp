#include <cornu/core/ops/ops.h>
#include <cornu/layers/activation/relu.h>

namespace cornu::layers {
namespace {
const Registration kReLU([] { register_builtin<ReLU>("keras.layers", "ReLU"); });
}  // namespace

ReLU::ReLU(const Options& options) : Layer(options), options_(checked("ReLU", options)) { set_supports_masking(true); }

Config ReLU::get_config() const { return write_options(options_, Layer::get_config()); }

TensorTree ReLU::call(const TensorTree& inputs, const CallOptions& /*options*/) {
  const Tensor& x = inputs;
  Tensor y = options_.threshold == 0 ? ops::relu(x) : ops::where(x <= options_.threshold, 0, x);
  if (options_.max_value) y = ops::minimum(y, *options_.max_value);
  return options_.negative_slope == 0 ? y : y - options_.negative_slope * ops::relu(options_.threshold - x);
}

}  // namespace cornu::layers
