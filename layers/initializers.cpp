#include <cornu/core/format.h>
#include <cornu/core/ops/axes.h>
#include <cornu/core/ops/creation.h>
#include <cornu/core/ops/operators.h>
#include <cornu/core/random/random.h>
#include <cornu/layers/initializers.h>
#include <cornu/layers/orthonormal.h>

#include <cmath>

namespace cornu::initializers {
namespace {

const Registration kInitializers([] {
  const std::string module = "keras.initializers";
  register_builtin<Zeros>(module, "Zeros", {"zero"});
  register_builtin<Ones>(module, "Ones", {"one"});
  register_builtin<Constant>(module, "Constant");
  register_builtin<Identity>(module, "Identity", {"IdentityInitializer"});
  register_builtin<RandomUniform>(module, "RandomUniform", {"uniform"});
  register_builtin<RandomNormal>(module, "RandomNormal", {"normal"});
  register_builtin<TruncatedNormal>(module, "TruncatedNormal");
  register_builtin<Orthogonal>(module, "Orthogonal", {"OrthogonalInitializer"});
  register_builtin<VarianceScaling>(module, "VarianceScaling");
  register_builtin<GlorotUniform>(module, "GlorotUniform");
  register_builtin<GlorotNormal>(module, "GlorotNormal");
  register_builtin<HeUniform>(module, "HeUniform");
  register_builtin<HeNormal>(module, "HeNormal");
  register_builtin<LecunUniform>(module, "LecunUniform");
  register_builtin<LecunNormal>(module, "LecunNormal");
});

/// The deviation of a unit normal distribution that is cut at -2 and 2: sqrt(1 - 4 phi(2) / (2 Phi(2) - 1)).
constexpr double kTruncatedDeviation = 0.87962566103423978;

double size_along(const Shape& shape, const Ints& axes) {
  double size = 1;
  for (const int64_t axis : axes) size *= static_cast<double>(shape[axis]);
  return size;
}

/// The number of inputs that feed an output, and of outputs that an input feeds.
std::pair<double, double> fans_of(const Shape& shape, const VarianceScalingOptions& options) {
  if (options.input_axes && options.output_axes) {
    return {size_along(shape, *options.input_axes), size_along(shape, *options.output_axes)};
  }
  const auto all = static_cast<double>(shape.numel());
  if (shape.rank() < 2 || all == 0) return {all, all};
  return {all / static_cast<double>(shape[-1]), all / static_cast<double>(shape[-2])};
}

VarianceScaling scaling_for(Variance variance, bool uniform, const FanOptions& options) {
  return VarianceScaling({.scale = variance == Variance::He ? 2.0 : 1.0,
                          .mode = variance == Variance::Glorot ? "fan_avg" : "fan_in",
                          .distribution = uniform ? "uniform" : "truncated_normal",
                          .seed = options.seed,
                          .input_axes = options.input_axes,
                          .output_axes = options.output_axes});
}

}  // namespace

Tensor Zeros::call(const Shape& shape, DType dtype) const { return ops::zeros(shape, dtype); }
Tensor Ones::call(const Shape& shape, DType dtype) const { return ops::ones(shape, dtype); }

Constant Constant::from_config(const Config& config) {
  ConfigReader reader(config);
  Numbers value = 0.0;
  reader.take_into("value", value);
  reader.finish();
  return Constant(std::move(value));
}

Config Constant::get_config() const {
  Config value = write_config(value_);
  if (value.is_list()) {
    // Keras multiplies by the value, which a plain list does not allow.
    const Config array = Config::dict({{"value", value}, {"dtype", "float32"}});
    value = Config::dict({{"class_name", "__numpy__"}, {"config", array}});
  }
  return Config::dict({{"value", value}});
}

Tensor Constant::call(const Shape& shape, DType dtype) const { return ops::full(shape, value_.as(dtype), dtype); }

Identity::Identity(double gain) : gain_(checked("Identity", "gain", gain, rules::kFinite)) {}

Identity Identity::from_config(const Config& config) {
  ConfigReader reader(config);
  double gain = 1.0;
  reader.take_into("gain", gain);
  reader.finish();
  return Identity(gain);
}

// Keras never writes the gain, but it reads one.
Config Identity::get_config() const { return gain_ == 1.0 ? Config::dict() : Config::dict({{"gain", gain_}}); }

Tensor Identity::call(const Shape& shape, DType dtype) const {
  if (shape.rank() != 2) fail("Identity: expected a shape of 2 axes, got {}", shape);
  return ops::cast(ops::eye(shape[0], shape[1], 0, dtype) * gain_, dtype);
}

RandomUniform::RandomUniform(const Options& options) : Configured("RandomUniform", options) {
  if (options.minval > options.maxval) {
    fail("RandomUniform: minval must not be above maxval, got {} and {}", options.minval, options.maxval);
  }
}

Tensor RandomUniform::call(const Shape& shape, DType dtype) const {
  return random::uniform(shape, options().minval, options().maxval, dtype, options().seed);
}

RandomNormal::RandomNormal(const Options& options) : Configured("RandomNormal", options) {}

Tensor RandomNormal::call(const Shape& shape, DType dtype) const {
  return random::normal(shape, options().mean, options().stddev, dtype, options().seed);
}

TruncatedNormal::TruncatedNormal(const Options& options) : Configured("TruncatedNormal", options) {}

Tensor TruncatedNormal::call(const Shape& shape, DType dtype) const {
  return random::truncated_normal(shape, options().mean, options().stddev, dtype, options().seed);
}

Orthogonal::Orthogonal(const Options& options) : Configured("Orthogonal", options) {}

Tensor Orthogonal::call(const Shape& shape, DType dtype) const {
  if (shape.rank() < 2) fail("Orthogonal: expected a shape of at least 2 axes, got {}", shape);
  std::vector<double> values = random::normal(shape, 0.0, 1.0, DType::Float64, options().seed).to_vector<double>();
  orthonormalize(values, shape[-1]);
  return ops::cast(Tensor(values, shape) * options().gain, dtype);
}

VarianceScaling::VarianceScaling(const Options& options) : Configured("VarianceScaling", options) {
  if (options.input_axes.has_value() != options.output_axes.has_value()) {
    fail("VarianceScaling: input_axes and output_axes must be given together");
  }
}

Tensor VarianceScaling::call(const Shape& shape, DType dtype) const {
  const Options& settings = options();
  const auto [fan_in, fan_out] = fans_of(shape, settings);
  double fan = (fan_in + fan_out) / 2;
  if (settings.mode != "fan_avg") fan = settings.mode == "fan_in" ? fan_in : fan_out;
  const double deviation = std::sqrt(settings.scale / std::max(fan, 1.0));
  if (settings.distribution == "uniform") {
    const double limit = std::sqrt(3.0) * deviation;  // NOLINT(modernize-use-std-numbers)
    return random::uniform(shape, -limit, limit, dtype, settings.seed);
  }
  if (settings.distribution == "untruncated_normal") return random::normal(shape, 0.0, deviation, dtype, settings.seed);
  return random::truncated_normal(shape, 0.0, deviation / kTruncatedDeviation, dtype, settings.seed);
}

template <Variance kVariance, bool kUniform>
NamedScaling<kVariance, kUniform>::NamedScaling(const FanOptions& options) : Configured("VarianceScaling", options) {
  scaling_for(kVariance, kUniform, options);
}

template <Variance kVariance, bool kUniform>
Tensor NamedScaling<kVariance, kUniform>::call(const Shape& shape, DType dtype) const {
  return scaling_for(kVariance, kUniform, options())(shape, dtype);
}

template class NamedScaling<Variance::Glorot, true>;
template class NamedScaling<Variance::Glorot, false>;
template class NamedScaling<Variance::He, true>;
template class NamedScaling<Variance::He, false>;
template class NamedScaling<Variance::Lecun, true>;
template class NamedScaling<Variance::Lecun, false>;

}  // namespace cornu::initializers
