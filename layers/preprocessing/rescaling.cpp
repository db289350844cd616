#include <cornu/core/ops/creation.h>
#include <cornu/core/ops/operators.h>
#include <cornu/layers/preprocessing/rescaling.h>

namespace cornu::layers {
namespace {
const Registration kRescaling([] { register_builtin<Rescaling>("keras.layers", "Rescaling"); });
}  // namespace

Rescaling::Rescaling(Numbers scale, const RescalingOptions& options)
    : Layer(options), scale_(std::move(scale)), options_(options) {
  set_supports_masking(true);
}

Rescaling Rescaling::from_config(const Config& config) {
  ConfigReader reader(config);
  auto scale = reader.take<Numbers>("scale");
  return Rescaling(std::move(scale), reader.finish<RescalingOptions>());
}

Config Rescaling::get_config() const {
  Config config = Layer::get_config();
  config.set("scale", write_config(scale_));
  return write_options(options_, std::move(config));
}

TensorTree Rescaling::call(const TensorTree& inputs, const CallOptions& /*options*/) {
  const DType dtype = compute_dtype();
  return ops::cast(inputs, dtype) * scale_.as(dtype) + options_.offset.as(dtype);
}

}  // namespace cornu::layers
