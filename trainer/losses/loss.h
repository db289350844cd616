#pragma once

#include <cornu/core/registry.h>
#include <cornu/core/tensor.h>

#include <functional>

namespace cornu {

/// A formula of targets and predictions, `(y_true, y_pred)`, that gives a value for each sample.
using PairFunction = std::function<Tensor(const Tensor&, const Tensor&)>;

/// The field `reduction`, for CORNU_OPTIONS. "mean" is "sum_over_batch_size", and nullopt is "none".
#define CORNU_LOSS_REDUCTION_                                    \
  (std::optional<std::string>, reduction, "sum_over_batch_size", \
   ::cornu::rules::one_of(R"("sum_over_batch_size", "mean", "mean_with_sample_weight", "sum" or "none")"))
/// The fields `name` and `dtype`. Without a dtype, a loss computes in that of the predictions.
#define CORNU_LOSS_FIELDS_(default_name) (std::string, name, default_name), (std::optional<::cornu::DType>, dtype, {})

/// What every loss takes. With no name, it is named after its class.
struct LossOptions {
  CORNU_OPTIONS(CORNU_LOSS_REDUCTION_, CORNU_LOSS_FIELDS_({}))
};

/// What training minimises. A subclass overrides `call`.
class Loss {
 public:
  using Family = Loss;
  using Options = LossOptions;
  static constexpr std::string_view kFamily = "loss";

  explicit Loss(const LossOptions& options = {}) : Loss("Loss", options) {}
  virtual ~Loss() = default;

  /// The values of `call`, weighted by `sample_weight` and by the mask that rides on `y_pred`, and reduced.
  Tensor operator()(const Tensor& y_true, const Tensor& y_pred, const Tensor& sample_weight = {}) const;

  const std::string& name() const;
  /// The options that it was made with.
  virtual Config get_config() const;

  /// For Ref and the registry.
  void settle_name() const { name(); }
  void restore_base_config(const Config& config);

 protected:
  /// Checks and keeps options that include the fields of LossOptions. `owner` names the class in errors.
  template <class O>
  Loss(std::string_view owner, const O& options) : options_(write_options(checked(owner, options))) {
    read_base_options();
  }

  /// A value for each sample, or for each of its steps. A mask that rides on the result joins that of `y_pred`.
  virtual Tensor call(const Tensor& y_true, const Tensor& y_pred) const = 0;
  /// Whether `y_true` holds class numbers, which reach `call` uncast.
  virtual bool takes_labels() const { return false; }
  /// Leaves an option out of the config while it has this value, as Keras does with some.
  void omit_from_config(std::string_view key, const Config& value);

 private:
  void read_base_options();

  Config options_;
  mutable std::string name_;
  std::string reduction_;
  std::optional<DType> dtype_;
};

namespace losses {

using cornu::Loss;

/// A formula as a Loss. Targets of shape (N) and predictions of shape (N, 1) reach it with one rank.
class LossFunctionWrapper : public Loss {
 public:
  explicit LossFunctionWrapper(PairFunction function, const LossOptions& options = {});
  /// An error unless this is a subclass, since a function can't be saved.
  Config get_config() const override;

 protected:
  template <class O>
  LossFunctionWrapper(std::string_view owner, const O& options, PairFunction function)
      : Loss(owner, options), function_(std::move(function)) {}

  Tensor call(const Tensor& y_true, const Tensor& y_pred) const override;

 private:
  PairFunction function_;
};

// NOLINTBEGIN(bugprone-macro-parentheses): the argument names a class
/// Declares a LossFunctionWrapper whose options are those of every loss.
#define CORNU_PLAIN_LOSS_(Class, default_name)                             \
  struct Class##Options {                                                  \
    CORNU_OPTIONS(CORNU_LOSS_REDUCTION_, CORNU_LOSS_FIELDS_(default_name)) \
  };                                                                       \
  class Class : public LossFunctionWrapper {                               \
   public:                                                                 \
    using Options = Class##Options;                                        \
    explicit Class(const Options& options = {});                           \
  }
// NOLINTEND(bugprone-macro-parentheses)

}  // namespace losses
}  // namespace cornu
