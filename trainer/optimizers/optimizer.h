#pragma once

#include <cornu/core/registry.h>
#include <cornu/core/variable.h>

namespace cornu {

/// An optimizer's first learning rate.
struct LearningRate {
  LearningRate(double rate) : value(rate) {}
  double value;
};

/// A number. A schedule is refused by name.
template <>
struct ConfigTraits<LearningRate> {
  static Config write(const LearningRate& rate) { return rate.value; }
  static LearningRate read(const Config& config);
};

namespace rules {
inline constexpr Rule kTwoOrMore{"2 or more", [](const Config& value) { return value.as_real() >= 2; }};
inline constexpr Rule kNoLossScaling{"unset, since loss scaling is not supported", [](const Config&) { return false; }};
}  // namespace rules

/// The fields that all optimizers have, for CORNU_OPTIONS. The first two have each class's own default and place.
#define CORNU_LEARNING_RATE(initial) (::cornu::LearningRate, learning_rate, initial, ::cornu::rules::kNonNegative)
#define CORNU_WEIGHT_DECAY(initial) (std::optional<double>, weight_decay, initial, ::cornu::rules::kNonNegative)
#define CORNU_OPTIMIZER_FIELDS                                                                            \
  (std::optional<double>, clipnorm, {}, ::cornu::rules::kNonNegative),                                    \
      (std::optional<double>, clipvalue, {}, ::cornu::rules::kNonNegative),                               \
      (std::optional<double>, global_clipnorm, {}, ::cornu::rules::kNonNegative), (bool, use_ema, false), \
      (double, ema_momentum, 0.99, ::cornu::rules::kUnitInterval),                                        \
      (std::optional<int64_t>, ema_overwrite_frequency, {}, ::cornu::rules::kPositive),                   \
      (std::optional<double>, loss_scale_factor, {}, ::cornu::rules::kNoLossScaling),                     \
      (std::optional<int64_t>, gradient_accumulation_steps, {}, ::cornu::rules::kTwoOrMore), (std::string, name, {})

/// What every optimizer takes. At most one of the three clips may be set.
struct OptimizerOptions {
  CORNU_OPTIONS(CORNU_LEARNING_RATE(0.001), CORNU_WEIGHT_DECAY({}), CORNU_OPTIMIZER_FIELDS)
};

/// Updates variables from their gradients. All that changes between steps is in variables, so that it can be part of a
/// compiled step. A subclass overrides `update`, and `build_slots` if it keeps state. Share it through a Ref.
class Optimizer {
 public:
  using Family = Optimizer;
  using Options = OptimizerOptions;
  static constexpr std::string_view kFamily = "optimizer";

  explicit Optimizer(const OptimizerOptions& options = {}) : Optimizer("Optimizer", options) {}
  Optimizer(Optimizer&&) noexcept;
  Optimizer& operator=(Optimizer&&) noexcept;
  virtual ~Optimizer();

  /// One step: accumulates, clips, decays, updates, averages and constrains. The first call builds the optimizer;
  /// after that, a variable that it was never built for is an error. An undefined gradient leaves its variable alone.
  void apply(const Tensors& gradients, const Variables& variables);

  /// Makes the slots that these variables lack, and lays `variables()` out for them. It changes no value, and can be
  /// called again, and inside a trace.
  void build(const Variables& variables);
  bool built() const;
  /// Every variable that it was ever built for.
  const Variables& known_variables() const;

  /// Its state in the order of Keras's files: iteration, learning rate, averages, accumulators, slots.
  const Variables& variables() const;
  /// The number of calls of `apply`, as an int64 scalar.
  const Variable& iteration() const;
  /// The number of updates so far, which is smaller under gradient accumulation.
  Tensor iterations() const;
  /// A float32 scalar. Compiled steps see a change.
  const Variable& learning_rate() const;
  void set_learning_rate(double rate);

  /// Spares these variables, and those whose name holds one of `names`. An error after the build.
  void exclude_from_weight_decay(const Variables& variables, std::vector<std::string> names = {});
  /// With `use_ema`, gives the variables their moving averages. `fit` ends with this.
  void finalize_variable_values(const Variables& variables);

  /// For a loader that found saved state which doesn't fit the model: training then throws this message. An empty one
  /// lifts that.
  void refuse_to_train(std::string message);
  /// Throws that message, if there is one.
  void check_usable() const;

  const std::string& name() const;
  /// The options that it was made with, and the present learning rate.
  virtual Config get_config() const;

  /// For Ref and the registry.
  void settle_name() const { name(); }
  void restore_base_config(const Config& config);

 protected:
  /// Checks and keeps options that include the fields of OptimizerOptions. `owner` names the class in errors.
  template <class O>
  Optimizer(std::string_view owner, const O& options) : Optimizer(write_options(checked(owner, options)), owner) {}

  /// Declares the state with `add_slots`, in the order of Keras's files.
  virtual void build_slots(const Variables& variables);
  /// The update rule, for all variables at once so that a step's scalars are computed once. Each gradient has its
  /// variable's type, and the learning rate has the widest of those.
  virtual void update(const Tensors& gradients, const Variables& variables, const Tensor& learning_rate) = 0;

  /// Gives each variable in turn a slot of each name: zeros of its shape.
  void add_slots(const Variables& variables, std::initializer_list<std::string_view> names);
  Variable slot(const Variable& variable, std::string_view name) const;

  /// The options with another learning rate, for constructors that take that first.
  template <class O>
  static O with_rate(O options, double learning_rate) {
    options.learning_rate = learning_rate;
    return options;
  }

 private:
  struct State;

  Optimizer(Config options, std::string_view owner);
  void decay_and_update(Tensors gradients, const Variables& variables);
  void accumulate_or_update(Tensors gradients, const Variables& variables, int64_t period);
  void update_averages(const Variables& variables);

  std::unique_ptr<State> state_;
};

namespace optimizers {
using cornu::Optimizer;
}

}  // namespace cornu
