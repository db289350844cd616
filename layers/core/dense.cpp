#include <cornu/core/format.h>
#include <cornu/core/ops/operators.h>
#include <cornu/core/ops/products.h>
#include <cornu/layers/core/dense.h>
#include <cornu/layers/kernel_options.h>

namespace cornu::layers {
namespace {
const Registration kDense([] { register_builtin<Dense>("keras.layers", "Dense"); });
}  // namespace

Dense::Dense(int64_t units, const DenseOptions& options)
    : Layer(options), units_(checked("Dense", "units", units, rules::kPositive)), options_(checked("Dense", options)) {
  set_supports_masking(true);
  set_input_spec({.min_rank = 2});
}

Dense Dense::from_config(const Config& config) {
  ConfigReader reader(config);
  const auto units = reader.take<int64_t>("units");
  return Dense(
      units, reader.allow({{"quantization_config", {}}, {"lora_rank", {}}, {"lora_alpha", {}}}).finish<DenseOptions>());
}

Config Dense::get_config() const {
  Config config = Layer::get_config();
  config.set("units", units_);
  config = write_options(options_, std::move(config));
  config.set("quantization_config", {});
  return config;
}

void Dense::build(const SpecTree& inputs) {
  const Shape& shape = inputs.leaf().shape;
  if (shape[-1] == kUnknown) fail("the last axis of its input must be known, got shape {}", shape);
  kernel_ = add_weight("kernel", {shape[-1], units_}, kernel_options(options_));
  if (options_.use_bias) bias_ = add_weight("bias", {units_}, bias_options(options_));
  set_input_spec({.min_rank = 2, .axes = {{-1, shape[-1]}}});
}

TensorTree Dense::call(const TensorTree& inputs, const CallOptions& /*options*/) {
  const Tensor product = ops::matmul(inputs, kernel_);
  return options_.activation(bias_.defined() ? product + bias_ : product);
}

}  // namespace cornu::layers
