#include <cornu/core/random/random.h>
#include <cornu/layers/regularization/dropout.h>

namespace cornu::layers {
namespace {
const Registration kDropout([] { register_builtin<Dropout>("keras.layers", "Dropout"); });
}  // namespace

Dropout::Dropout(double rate, const DropoutOptions& options)
    : Layer(options), rate_(checked("Dropout", "rate", rate, rules::kBelowOne)), options_(checked("Dropout", options)) {
  if (rate > 0) seed_ = add_seed_generator(options.seed);
  set_supports_masking(true);
}

Dropout Dropout::from_config(const Config& config) {
  ConfigReader reader(config);
  const auto rate = reader.take<double>("rate");
  return Dropout(rate, reader.finish<DropoutOptions>());
}

Config Dropout::get_config() const {
  Config config = Layer::get_config();
  config.set("rate", rate_);
  return write_options(options_, std::move(config));
}

TensorTree Dropout::call(const TensorTree& inputs, const CallOptions& options) {
  if (!options.training || rate_ == 0) return inputs;
  return random::dropout(inputs, rate_, options_.noise_shape, seed_);
}

}  // namespace cornu::layers
