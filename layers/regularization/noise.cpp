#include <cornu/core/ops/operators.h>
#include <cornu/core/random/random.h>
#include <cornu/layers/positional.h>
#include <cornu/layers/regularization/noise.h>

#include <cmath>

namespace cornu::layers {
namespace {
const Registration kNoises([] {
  register_builtin<GaussianNoise>("keras.layers", "GaussianNoise");
  register_builtin<GaussianDropout>("keras.layers", "GaussianDropout");
});
}  // namespace

Noise::Noise(std::string_view key, double strength, std::optional<int64_t> seed, const LayerOptions& options)
    : Layer(options), key_(key), strength_(strength) {
  if (strength > 0) seed_ = add_seed_generator(seed);
  set_supports_masking(true);
}

Config Noise::strength_config() const { return with_entries(Layer::get_config(), {{key_, strength_}}); }

TensorTree Noise::call(const TensorTree& inputs, const CallOptions& options) {
  if (!options.training || strength_ == 0) return inputs;
  return disturb(inputs, strength_, seed_);
}

GaussianNoise::GaussianNoise(double stddev, const SeedOptions& options)
    : Noise("stddev", checked("GaussianNoise", "stddev", stddev, rules::kUnitInterval), options.seed, options),
      options_(options) {}

GaussianNoise GaussianNoise::from_config(const Config& config) {
  return from_positional<GaussianNoise, SeedOptions, double>(ConfigReader(config), {"stddev"});
}

Config GaussianNoise::get_config() const { return write_options(options_, strength_config()); }

Tensor GaussianNoise::disturb(const Tensor& x, double stddev, const random::Seed& seed) const {
  return x + random::normal(x.shape(), 0, stddev, compute_dtype(), seed);
}

GaussianDropout::GaussianDropout(double rate, const SeedOptions& options)
    : Noise("rate", checked("GaussianDropout", "rate", rate, rules::kBelowOne), options.seed, options),
      options_(options) {}

GaussianDropout GaussianDropout::from_config(const Config& config) {
  return from_positional<GaussianDropout, SeedOptions, double>(ConfigReader(config), {"rate"});
}

Config GaussianDropout::get_config() const { return write_options(options_, strength_config()); }

Tensor GaussianDropout::disturb(const Tensor& x, double rate, const random::Seed& seed) const {
  return x * random::normal(x.shape(), 1, std::sqrt(rate / (1 - rate)), compute_dtype(), seed);
}

}  // namespace cornu::layers
