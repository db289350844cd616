#include <cornu/core/format.h>
#include <cornu/core/ops/ops.h>
#include <cornu/trainer/optimizers/schedules.h>

#include <algorithm>
#include <cmath>
#include <numbers>

namespace cornu::optimizers::schedules {
namespace {

const Registration kSchedules([] {
  const std::string module = "keras.optimizers.schedules";
  register_builtin<ExponentialDecay>(module, "ExponentialDecay");
  register_builtin<InverseTimeDecay>(module, "InverseTimeDecay");
  register_builtin<PiecewiseConstantDecay>(module, "PiecewiseConstantDecay");
  register_builtin<PolynomialDecay>(module, "PolynomialDecay");
  register_builtin<CosineDecay>(module, "CosineDecay");
  register_builtin<CosineDecayRestarts>(module, "CosineDecayRestarts");
});

constexpr const char* kInitialKey = "initial_learning_rate";
constexpr const char* kStepsKey = "decay_steps";
constexpr const char* kFirstStepsKey = "first_decay_steps";
constexpr const char* kRateKey = "decay_rate";

/// A schedule from a config that has its positional arguments under `keys`, and its options under the rest.
template <class Schedule, class... Keys>
Schedule read_schedule(const Config& config, Keys... keys) {
  ConfigReader reader(config);
  return Schedule{reader.take<double>(keys)..., reader.finish<typename Schedule::Options>()};
}

Tensor periods_passed(const Tensor& step, double period, bool staircase) {
  return staircase ? ops::floor(step / period) : step / period;
}

/// From 1 to 0 as `fraction` goes from 0 to 1.
Tensor half_wave(const Tensor& fraction) { return 0.5 * (1.0 + ops::cos(fraction * std::numbers::pi)); }

}  // namespace

ExponentialDecay::ExponentialDecay(double initial_learning_rate, double decay_steps, double decay_rate,
                                   const Options& options)
    : initial_(checked("ExponentialDecay", kInitialKey, initial_learning_rate, rules::kNonNegative)),
      steps_(checked("ExponentialDecay", kStepsKey, decay_steps, rules::kPositive)),
      rate_(checked("ExponentialDecay", kRateKey, decay_rate, rules::kNonNegative)),
      options_(checked("ExponentialDecay", options)) {}

ExponentialDecay ExponentialDecay::from_config(const Config& config) {
  return read_schedule<ExponentialDecay>(config, kInitialKey, kStepsKey, kRateKey);
}

Config ExponentialDecay::get_config() const {
  return write_options(options_, Config::dict({{kInitialKey, initial_}, {kStepsKey, steps_}, {kRateKey, rate_}}));
}

Tensor ExponentialDecay::call(const Tensor& step) const {
  return initial_ * ops::power(rate_, periods_passed(step, steps_, options_.staircase));
}

InverseTimeDecay::InverseTimeDecay(double initial_learning_rate, double decay_steps, double decay_rate,
                                   const Options& options)
    : initial_(checked("InverseTimeDecay", kInitialKey, initial_learning_rate, rules::kNonNegative)),
      steps_(checked("InverseTimeDecay", kStepsKey, decay_steps, rules::kPositive)),
      rate_(checked("InverseTimeDecay", kRateKey, decay_rate, rules::kNonNegative)),
      options_(checked("InverseTimeDecay", options)) {}

InverseTimeDecay InverseTimeDecay::from_config(const Config& config) {
  return read_schedule<InverseTimeDecay>(config, kInitialKey, kStepsKey, kRateKey);
}

Config InverseTimeDecay::get_config() const {
  return write_options(options_, Config::dict({{kInitialKey, initial_}, {kStepsKey, steps_}, {kRateKey, rate_}}));
}

Tensor InverseTimeDecay::call(const Tensor& step) const {
  return initial_ / (1.0 + (rate_ * periods_passed(step, steps_, options_.staircase)));
}

PiecewiseConstantDecay::PiecewiseConstantDecay(std::vector<double> boundaries, std::vector<double> values,
                                               Options options)
    : boundaries_(checked("PiecewiseConstantDecay", "boundaries", std::move(boundaries), rules::kFinite)),
      values_(checked("PiecewiseConstantDecay", "values", std::move(values), rules::kNonNegative)),
      options_(std::move(options)) {
  if (values_.size() != boundaries_.size() + 1) {
    fail("PiecewiseConstantDecay: values must have one item more than boundaries, got {} and {}", values_.size(),
         boundaries_.size());
  }
  if (!std::ranges::is_sorted(boundaries_)) {
    fail("PiecewiseConstantDecay: boundaries must be in ascending order, got {}", join(boundaries_));
  }
}

PiecewiseConstantDecay PiecewiseConstantDecay::from_config(const Config& config) {
  ConfigReader reader(config);
  return {reader.take<std::vector<double>>("boundaries"), reader.take<std::vector<double>>("values"),
          reader.finish<Options>()};
}

Config PiecewiseConstantDecay::get_config() const {
  return write_options(options_,
                       Config::dict({{"boundaries", write_config(boundaries_)}, {"values", write_config(values_)}}));
}

Tensor PiecewiseConstantDecay::call(const Tensor& step) const {
  Tensor rate = ops::full_like(step, values_[0]);
  for (size_t i = 0; i < boundaries_.size(); ++i) rate = ops::where(step > boundaries_[i], values_[i + 1], rate);
  return rate;
}

PolynomialDecay::PolynomialDecay(double initial_learning_rate, double decay_steps, const Options& options)
    : initial_(checked("PolynomialDecay", kInitialKey, initial_learning_rate, rules::kNonNegative)),
      steps_(checked("PolynomialDecay", kStepsKey, decay_steps, rules::kPositive)),
      options_(checked("PolynomialDecay", options)) {}

PolynomialDecay PolynomialDecay::from_config(const Config& config) {
  return read_schedule<PolynomialDecay>(config, kInitialKey, kStepsKey);
}

Config PolynomialDecay::get_config() const {
  return write_options(options_, Config::dict({{kInitialKey, initial_}, {kStepsKey, steps_}}));
}

Tensor PolynomialDecay::call(const Tensor& step) const {
  const Tensor periods = step / steps_;
  const Tensor done = options_.cycle ? periods / ops::maximum(ops::ceil(periods), 1.0) : ops::minimum(periods, 1.0);
  return options_.end_learning_rate +
         ((initial_ - options_.end_learning_rate) * ops::power(1.0 - done, options_.power));
}

CosineDecay::CosineDecay(double initial_learning_rate, double decay_steps, const Options& options)
    : initial_(checked("CosineDecay", kInitialKey, initial_learning_rate, rules::kNonNegative)),
      steps_(checked("CosineDecay", kStepsKey, decay_steps, rules::kPositive)),
      options_(checked("CosineDecay", options)) {}

CosineDecay CosineDecay::from_config(const Config& config) {
  return read_schedule<CosineDecay>(config, kInitialKey, kStepsKey);
}

Config CosineDecay::get_config() const {
  return write_options(options_, Config::dict({{kInitialKey, initial_}, {kStepsKey, steps_}}));
}

Tensor CosineDecay::call(const Tensor& step) const {
  const double peak = options_.warmup_target.value_or(initial_);
  const double warmup = options_.warmup_target ? options_.warmup_steps : 0;
  const Tensor wave = half_wave(ops::minimum((step - warmup) / steps_, 1.0));
  Tensor decayed = peak * (options_.alpha + ((1 - options_.alpha) * wave));
  if (warmup == 0) return decayed;
  return ops::where(step < warmup, initial_ + (step * ((peak - initial_) / warmup)), decayed);
}

CosineDecayRestarts::CosineDecayRestarts(double initial_learning_rate, double first_decay_steps, const Options& options)
    : initial_(checked("CosineDecayRestarts", kInitialKey, initial_learning_rate, rules::kNonNegative)),
      steps_(checked("CosineDecayRestarts", kFirstStepsKey, first_decay_steps, rules::kPositive)),
      options_(checked("CosineDecayRestarts", options)) {}

CosineDecayRestarts CosineDecayRestarts::from_config(const Config& config) {
  return read_schedule<CosineDecayRestarts>(config, kInitialKey, kFirstStepsKey);
}

Config CosineDecayRestarts::get_config() const {
  return write_options(options_, Config::dict({{kInitialKey, initial_}, {kFirstStepsKey, steps_}}));
}

Tensor CosineDecayRestarts::call(const Tensor& step) const {
  const double growth = options_.t_mul;
  const Tensor time = step / steps_;
  Tensor restarts = ops::floor(time);
  Tensor done = time - restarts;
  if (growth != 1) {
    // Period n starts at (growth^n - 1) / (growth - 1). The margin keeps rounding from delaying a restart by a step.
    constexpr double kMargin = 1e-12;
    restarts = ops::floor((ops::log1p(time * (growth - 1)) / std::log(growth)) + kMargin);
    const Tensor length = ops::power(growth, restarts);
    done = (time - ((length - 1.0) / (growth - 1))) / length;
  }
  return initial_ * (options_.alpha + ((1 - options_.alpha) * ops::power(options_.m_mul, restarts) * half_wave(done)));
}

}  // namespace cornu::optimizers::schedules
