#include <cornu/core/ops/ops.h>
#include <cornu/layers/activation/relu.h>

namespace cornu::layers {
namespace {
const Registration kReLU([] { register_builtin<ReLU>("keras.layers", "ReLU"); });
}  // namespace

ReLU::ReLU(const Options& options) : Layer(options), options_(checked("ReLU", options)) { set_supports_masking(true); }

Config ReLU::get_config() const { return write_options(options_, Layer::get_config()); }

TensorTree ReLU::call(const TensorTree& inputs, const CallOptions& /*options*/) {
  return ops::general_relu(inputs, options_.negative_slope, options_.max_value, options_.threshold);
}

}  // namespace cornu::layers
