#pragma once

#include <cornu/core/variable.h>
#include <cornu/trainer/optimizers/learning_rate.h>

namespace cornu {

namespace rules {
inline constexpr Rule kTwoOrMore{"2 or more", [](const Config& value) { return value.as_real() >= 2; }};
inline constexpr Rule kNotPositive{"0 or less", [](const Config& value) { return value.as_real() <= 0; }};
inline constexpr Rule kAboveZeroToOne{"above 0 and at most 1",
                                      [](const Config& value) { return value.as_real() > 0 && value.as_real() <= 1; }};
}  // namespace rules

/// The fields that all optimizers have, for CORNU_OPTIONS. The first two have each class's own default and place.
#define CORNU_LEARNING_RATE_(initial) (::cornu::LearningRate, learning_rate, initial)
#define CORNU_WEIGHT_DECAY_(initial) (std::optional<double>, weight_decay, initial, ::cornu::rules::kNonNegative)
#define CORNU_OPTIMIZER_FIELDS_                                                                           \
  (std::optional<double>, clipnorm, {}, ::cornu::rules::kNonNegative),                                    \
      (std::optional<double>, clipvalue, {}, ::cornu::rules::kNonNegative),                               \
      (std::optional<double>, global_clipnorm, {}, ::cornu::rules::kNonNegative), (bool, use_ema, false), \
      (double, ema_momentum, 0.99, ::cornu::rules::kUnitInterval),                                        \
      (std::optional<int64_t>, ema_overwrite_frequency, {}, ::cornu::rules::kPositive),                   \
      (std::optional<double>, loss_scale_factor, {}, ::cornu::rules::kPositive),                          \
      (std::optional<int64_t>, gradient_accumulation_steps, {}, ::cornu::rules::kTwoOrMore), (std::string, name, {})

/// Declares an optimizer's constructor from its options, and defines the one that takes a rate or a schedule first.
#define CORNU_OPTIMIZER_CONSTRUCTORS_(Class)                               \
  using Options = Class##Options;                                          \
  explicit Class(const Options& options = {});                             \
  template <class Rate>                                                    \
    requires(std::floating_point<Rate> || ::cornu::ScheduleArgument<Rate>) \
  explicit Class(Rate learning_rate, const Options& options = {})          \
      : Class(with_rate(options, std::move(learning_rate))) {}

/// What every optimizer takes. At most one of the three clips may be set.
struct OptimizerOptions {
  CORNU_OPTIONS(CORNU_LEARNING_RATE_(0.001), CORNU_WEIGHT_DECAY_({}), CORNU_OPTIMIZER_FIELDS_)
};

/// Updates variables from their gradients. All that changes between steps is in variables, so that it can be part of a
/// compiled step. A subclass overrides `update`, and `build_slots` if it keeps state. Share it through a Ref.
class Optimizer {
 public:
  using Family = Optimizer;
  using Options = OptimizerOptions;
  static constexpr std::string_view kFamily = "optimizer";

  /// An optimizer that works for another, with the path of its group in Keras's files.
  struct Inner {
    std::string path;
    Ref<Optimizer> optimizer;
  };

  explicit Optimizer(const OptimizerOptions& options = {}) : Optimizer("Optimizer", options) {}
  Optimizer(Optimizer&&) noexcept;
  Optimizer& operator=(Optimizer&&) noexcept;
  virtual ~Optimizer();

  /// One step: unscales, accumulates, clips, decays, updates, averages and constrains. The first call builds the
  /// optimizer; after that, a variable that it was never built for is an error. An undefined gradient leaves its
  /// variable alone.
  void apply(const Tensors& gradients, const Variables& variables);
  /// The loss to differentiate: with loss scaling, a multiple of this one, which `apply` divides out again.
  virtual Tensor scale_loss(const Tensor& loss) const;

  /// Makes the slots that these variables lack, and lays `variables()` out for them. It changes no value, and can be
  /// called again, and inside a trace.
  void build(const Variables& variables);
  bool built() const;
  /// Every variable that it was ever built for.
  const Variables& known_variables() const;
  /// Gives the slots of these variables their first values, and the state that all share too if none is left out.
  void restart(const Variables& variables);

  /// Its state in the order of Keras's files: iteration, learning rate, averages, accumulators, slots, and then that
  /// of its inner optimizers. There is no learning rate among them under a schedule.
  Variables variables() const;
  /// The part of that which it has before it is built.
  Variables first_variables() const;
  const std::vector<Inner>& inner_optimizers() const;
  /// The number of calls of `apply`, as an int64 scalar.
  virtual const Variable& step_counter() const;
  /// The number of updates so far, which is smaller under gradient accumulation.
  virtual Tensor iterations() const;
  /// The rate of the next step, as a float32 scalar. Undefined if it has no single rate.
  virtual Tensor learning_rate() const;
  /// Compiled steps see the change. An error under a schedule.
  virtual void set_learning_rate(double rate);

  /// Spares these variables, and those whose name holds one of `names`. An error after the build.
  void exclude_from_weight_decay(const Variables& variables, const std::vector<std::string>& names = {});
  /// Whether it or an inner optimizer has `use_ema`.
  bool keeps_averages() const;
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
  /// State that is kept for one variable.
  struct Slot {
    std::string_view name;
    /// The first value of every element; without one, it starts as a copy of the variable.
    std::optional<double> first = 0.0;
    /// By default the variable's.
    std::optional<TensorSpec> spec = std::nullopt;
  };

  /// Checks and keeps options that include the fields of OptimizerOptions. `owner` names the class in errors.
  template <class O>
  Optimizer(std::string_view owner, const O& options) : Optimizer(owner, settings_of(owner, options)) {}

  /// Declares the state with `add_slots` and `add_state`, in the order of Keras's files.
  virtual void build_slots(const Variables& variables);
  /// The update rule, for all variables at once so that a step's scalars are computed once. Each gradient has its
  /// variable's type, and the learning rate has the widest of those. An optimizer with inner ones gets the gradients
  /// as they came and no rate, and leaves the whole step to those.
  virtual void update(const Tensors& gradients, const Variables& variables, const Tensor& learning_rate) = 0;
  /// By default the option `weight_decay`.
  virtual std::optional<double> weight_decay_of(const Variable& variable) const;

  /// Gives each variable in turn a slot of each name: zeros of its shape.
  void add_slots(const Variables& variables, std::initializer_list<std::string_view> names);
  void add_slot(const Variable& variable, const Slot& wanted);
  Variable slot(const Variable& variable, std::string_view name) const;
  /// A scalar that all variables share. A later call with the same name gives the same one.
  Variable add_state(std::string_view name, double first, DType dtype);

  /// Takes on an inner optimizer, whose `loss_scale_factor` becomes this one's.
  void add_inner(std::string path, const Ref<Optimizer>& optimizer);
  /// Builds one for its share of the variables. With none, it counts as not built, as in Keras.
  static void build_inner(Optimizer& optimizer, const Variables& variables);

  /// The number of this update, counted from 1.
  Tensor update_number(DType dtype) const;
  /// Moves a mean by the share `1 - beta` of its way to a value, and returns where it ends.
  static Tensor track(const Variable& mean, const Tensor& value, double beta);
  /// Runs `action`, and undoes its writes to `state` unless `condition` holds, so that the step needs no branch.
  static void keep_if(const Tensor& condition, const Variables& state, FunctionRef<void()> action);

  /// The options with another learning rate, for constructors that take that first.
  template <class O>
  static O with_rate(O options, LearningRate learning_rate) {
    options.learning_rate = std::move(learning_rate);
    return options;
  }

 private:
  struct State;
  /// The rate is apart from the other options, so that a schedule need not be registered until it is saved.
  struct Settings {
    Config options;
    LearningRate rate;
  };

  template <class O>
  static Settings settings_of(std::string_view owner, const O& options) {
    return {write_options(checked(owner, with_rate(options, 0.0))), options.learning_rate};
  }

  Optimizer(std::string_view owner, Settings&& settings);
  void set_loss_scale_factor(std::optional<double> factor);
  void step(Tensors gradients, const Variables& updated, const Variables& all);
  void decay_and_update(Tensors gradients, const Variables& variables);
  void accumulate_or_update(Tensors gradients, const Variables& variables, int64_t period);
  void update_averages(const Variables& variables);

  std::unique_ptr<State> state_;
};

namespace optimizers {
using cornu::Optimizer;
}

}  // namespace cornu
