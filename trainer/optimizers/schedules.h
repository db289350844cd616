#pragma once
// Learning rates that follow the number of steps: `SGD(schedules::CosineDecay(0.1, 1000))`.

#include <cornu/trainer/optimizers/learning_rate.h>

namespace cornu::optimizers::schedules {

using cornu::LearningRateSchedule;

struct ExponentialDecayOptions {
  CORNU_OPTIONS((bool, staircase, false), (std::string, name, "ExponentialDecay"))
};

/// `initial_learning_rate * decay_rate ^ (step / decay_steps)`. With `staircase` the quotient is rounded down.
class ExponentialDecay : public LearningRateSchedule {
 public:
  using Options = ExponentialDecayOptions;
  ExponentialDecay(double initial_learning_rate, double decay_steps, double decay_rate, const Options& options = {});
  static ExponentialDecay from_config(const Config& config);
  Config get_config() const override;

 protected:
  Tensor call(const Tensor& step) const override;

 private:
  double initial_;
  double steps_;
  double rate_;
  Options options_;
};

struct InverseTimeDecayOptions {
  CORNU_OPTIONS((bool, staircase, false), (std::string, name, "InverseTimeDecay"))
};

/// `initial_learning_rate / (1 + decay_rate * step / decay_steps)`. With `staircase` the quotient is rounded down.
class InverseTimeDecay : public LearningRateSchedule {
 public:
  using Options = InverseTimeDecayOptions;
  InverseTimeDecay(double initial_learning_rate, double decay_steps, double decay_rate, const Options& options = {});
  static InverseTimeDecay from_config(const Config& config);
  Config get_config() const override;

 protected:
  Tensor call(const Tensor& step) const override;

 private:
  double initial_;
  double steps_;
  double rate_;
  Options options_;
};

struct PiecewiseConstantDecayOptions {
  CORNU_OPTIONS((std::string, name, "PiecewiseConstant"))
};

/// `values[i]` up to and with step `boundaries[i]`, and the last value after the last boundary.
class PiecewiseConstantDecay : public LearningRateSchedule {
 public:
  using Options = PiecewiseConstantDecayOptions;
  PiecewiseConstantDecay(std::vector<double> boundaries, std::vector<double> values, Options options = {});
  static PiecewiseConstantDecay from_config(const Config& config);
  Config get_config() const override;

 protected:
  Tensor call(const Tensor& step) const override;

 private:
  std::vector<double> boundaries_;
  std::vector<double> values_;
  Options options_;
};

struct PolynomialDecayOptions {
  CORNU_OPTIONS((double, end_learning_rate, 0.0001, rules::kNonNegative), (double, power, 1.0, rules::kNonNegative),
                (bool, cycle, false), (std::string, name, "PolynomialDecay"))
};

/// Falls to `end_learning_rate` as `(1 - step / decay_steps) ^ power` does. With `cycle` it then aims at each further
/// multiple of `decay_steps` in turn.
class PolynomialDecay : public LearningRateSchedule {
 public:
  using Options = PolynomialDecayOptions;
  PolynomialDecay(double initial_learning_rate, double decay_steps, const Options& options = {});
  static PolynomialDecay from_config(const Config& config);
  Config get_config() const override;

 protected:
  Tensor call(const Tensor& step) const override;

 private:
  double initial_;
  double steps_;
  Options options_;
};

struct CosineDecayOptions {
  CORNU_OPTIONS((double, alpha, 0.0, rules::kNonNegative), (std::string, name, "CosineDecay"),
                (std::optional<double>, warmup_target, {}, rules::kNonNegative),
                (double, warmup_steps, 0, rules::kNonNegative))
};

/// Falls along half a cosine wave to `alpha` times its start. With a `warmup_target` it first goes there in a straight
/// line, over `warmup_steps`.
class CosineDecay : public LearningRateSchedule {
 public:
  using Options = CosineDecayOptions;
  CosineDecay(double initial_learning_rate, double decay_steps, const Options& options = {});
  static CosineDecay from_config(const Config& config);
  Config get_config() const override;

 protected:
  Tensor call(const Tensor& step) const override;

 private:
  double initial_;
  double steps_;
  Options options_;
};

struct CosineDecayRestartsOptions {
  CORNU_OPTIONS((double, t_mul, 2.0, rules::kPositive), (double, m_mul, 1.0, rules::kNonNegative),
                (double, alpha, 0.0, rules::kNonNegative), (std::string, name, "SGDRDecay"))
};

/// One cosine decay after another, each `t_mul` times as long and `m_mul` times as high as the one before.
class CosineDecayRestarts : public LearningRateSchedule {
 public:
  using Options = CosineDecayRestartsOptions;
  CosineDecayRestarts(double initial_learning_rate, double first_decay_steps, const Options& options = {});
  static CosineDecayRestarts from_config(const Config& config);
  Config get_config() const override;

 protected:
  Tensor call(const Tensor& step) const override;

 private:
  double initial_;
  double steps_;
  Options options_;
};

}  // namespace cornu::optimizers::schedules
