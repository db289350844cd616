#include <cornu/core/format.h>
#include <cornu/core/ops/ops.h>
#include <cornu/core/random/random.h>
#include <cornu/layers/positional.h>
#include <cornu/layers/regularization/dropout.h>

#include <cmath>

namespace cornu::layers {
namespace {

std::string spatial_dropout_name(int rank) { return strformat("SpatialDropout{}D", rank); }

const Registration kDropouts([] {
  register_builtin<Dropout>("keras.layers", "Dropout");
  register_builtin<AlphaDropout>("keras.layers", "AlphaDropout");
  register_builtin<SpatialDropout1D>("keras.layers", spatial_dropout_name(1));
  register_builtin<SpatialDropout2D>("keras.layers", spatial_dropout_name(2));
  register_builtin<SpatialDropout3D>("keras.layers", spatial_dropout_name(3));
});

}  // namespace

Dropout::Dropout(double rate, const DropoutOptions& options)
    : Noise("rate", checked("Dropout", "rate", rate, rules::kBelowOne), options.seed, options),
      options_(checked("Dropout", options)) {}

Dropout Dropout::from_config(const Config& config) {
  return from_positional<Dropout, DropoutOptions, double>(ConfigReader(config), {"rate"});
}

Config Dropout::get_config() const { return write_options(options_, strength_config()); }

Tensor Dropout::disturb(const Tensor& x, double rate, const random::Seed& seed) const {
  return random::dropout(x, rate, options_.noise_shape, seed);
}

AlphaDropout::AlphaDropout(double rate, const DropoutOptions& options)
    : Noise("rate", checked("AlphaDropout", "rate", rate, rules::kBelowOne), options.seed, options),
      options_(checked("AlphaDropout", options)) {}

AlphaDropout AlphaDropout::from_config(const Config& config) {
  return from_positional<AlphaDropout, DropoutOptions, double>(ConfigReader(config), {"rate"});
}

Config AlphaDropout::get_config() const { return write_options(options_, strength_config()); }

// Klambauer et al. (2017), section 2.
Tensor AlphaDropout::disturb(const Tensor& x, double rate, const random::Seed& seed) const {
  constexpr double kLowest = -1.7580993408473766;
  const Tensor kept = random::dropout(ops::ones_like(x), rate, options_.noise_shape, seed) > 0;
  const double gain = 1 / std::sqrt((1 - rate) * (1 + (rate * kLowest * kLowest)));
  return (ops::where(kept, x, kLowest) - (rate * kLowest)) * gain;
}

template <int kRank, class OptionsType>
SpatialDropout<kRank, OptionsType>::SpatialDropout(double rate, const Options& options)
    : Noise("rate", checked(spatial_dropout_name(kRank), "rate", rate, rules::kBelowOne), options.seed, options),
      options_(checked(spatial_dropout_name(kRank), options)) {
  set_input_spec({.rank = kRank + 2});
}

template <int kRank, class OptionsType>
SpatialDropout<kRank, OptionsType> SpatialDropout<kRank, OptionsType>::from_config(const Config& config) {
  // Keras 2 saves a noise_shape, which it does not use.
  return from_positional<SpatialDropout, Options, double>(ConfigReader(config).allow({{"noise_shape", {}}}), {"rate"});
}

template <int kRank, class OptionsType>
Config SpatialDropout<kRank, OptionsType>::get_config() const {
  Config config = write_options(options_, strength_config());
  config.take("trainable");  // Keras's constructor refuses it.
  return config;
}

template <int kRank, class OptionsType>
Tensor SpatialDropout<kRank, OptionsType>::disturb(const Tensor& x, double rate, const random::Seed& seed) const {
  const int64_t channels = channel_axis_of(data_format_in(options_));
  return random::dropout(x, rate, Shape(Ints(kRank + 2, 1)).with(0, kUnknown).with(channels, kUnknown), seed);
}

template class SpatialDropout<1, SeedOptions>;
template class SpatialDropout<2>;
template class SpatialDropout<3>;

}  // namespace cornu::layers
