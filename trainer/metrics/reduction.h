#pragma once
// Metrics that add values up. Their sums are float64, so that they stay right over any number of samples.

#include <cornu/layers/metric.h>
#include <cornu/trainer/losses/loss.h>

namespace cornu::metrics {

/// The fields `name` and `dtype`, for CORNU_OPTIONS. The dtype is that of the result.
#define CORNU_METRIC_FIELDS_(default_name) \
  (std::string, name, default_name), (::cornu::DType, dtype, ::cornu::DType::Float32)

struct SumOptions {
  CORNU_OPTIONS(CORNU_METRIC_FIELDS_("sum"))
};

/// The weighted sum of the values that it is given.
class Sum : public Metric {
 public:
  using Options = SumOptions;
  explicit Sum(const Options& options = {});

  void update_state(const Tensor& values, const Tensor& sample_weight = {});
  Tensor result() const override;

 private:
  /// An error: this is no function of targets and predictions.
  void update_state(const Tensor& y_true, const Tensor& y_pred, const Tensor& sample_weight) override;

  Variable total_;
};

struct MeanOptions {
  CORNU_OPTIONS(CORNU_METRIC_FIELDS_("mean"))
};

/// The weighted mean of the values that it is given, whose first axis has the samples.
class Mean : public Metric {
 public:
  using Options = MeanOptions;
  explicit Mean(const Options& options = {});

  void update_state(const Tensor& values, const Tensor& sample_weight = {});
  Tensor result() const override;

 private:
  /// An error: this is no function of targets and predictions.
  void update_state(const Tensor& y_true, const Tensor& y_pred, const Tensor& sample_weight) override;

  Variable total_;
  Variable count_;
};

/// The mean of a formula of targets and predictions, over what the mask on the predictions lets through.
class MeanMetricWrapper : public Mean {
 public:
  explicit MeanMetricWrapper(PairFunction function, const MeanOptions& options = {});
  /// `fn` is a saved loss, or one of Keras's functions with its arguments beside it.
  static MeanMetricWrapper from_config(const Config& config);

  void update_state(const Tensor& y_true, const Tensor& y_pred, const Tensor& sample_weight = {}) override;
  Direction direction() const override { return direction_; }
  /// An error if it was made from a C++ function, which can't be saved.
  Config get_config() const override;

 protected:
  /// Checks and keeps options that include CORNU_METRIC_FIELDS_. `owner` names the class in errors.
  template <class O>
  MeanMetricWrapper(std::string_view owner, const O& options, Direction direction, PairFunction function)
      : Mean({options.name, options.dtype}),
        options_(write_options(checked(owner, options))),
        direction_(direction),
        function_(std::move(function)) {}

  /// Leaves an option out of the config while it has this value, as Keras does with some.
  void omit_from_config(std::string_view key, const Config& value);

 private:
  Config options_;
  Direction direction_ = Direction::Unknown;
  PairFunction function_;
};

// NOLINTBEGIN(bugprone-macro-parentheses): the argument names a class
/// Declares a MeanMetricWrapper whose options are only the name and the dtype.
#define CORNU_PLAIN_METRIC_(Class, default_name)      \
  struct Class##Options {                             \
    CORNU_OPTIONS(CORNU_METRIC_FIELDS_(default_name)) \
  };                                                  \
  class Class : public MeanMetricWrapper {            \
   public:                                            \
    using Options = Class##Options;                   \
    explicit Class(const Options& options = {});      \
  }
// NOLINTEND(bugprone-macro-parentheses)

}  // namespace cornu::metrics
