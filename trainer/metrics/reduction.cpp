#include <cornu/core/format.h>
#include <cornu/core/ops/ops.h>
#include <cornu/trainer/losses/pairing.h>
#include <cornu/trainer/metrics/configured.h>
#include <cornu/trainer/metrics/reduction.h>

namespace cornu::metrics {
namespace {

/// One batch's sums over all elements, in float64.
struct BatchSums {
  Tensor values;
  Tensor weights;
  double elements_a_sample = 1;
};

Tensor wide_sum(const Tensor& x) { return ops::cast(x.rank() == 0 ? x : ops::sum(x), DType::Float64); }

BatchSums sums_of(const Tensor& given, const Tensor& sample_weight, DType dtype) {
  // As in Keras, a mask on the values themselves counts only along with sample weights.
  const Tensor mask = sample_weight.defined() ? given.mask() : Tensor();
  Tensor values = ops::cast(given, is_floating(given.dtype()) ? promote(given.dtype(), dtype) : DType::Float64);
  BatchSums sums;
  if (!mask.defined() && (!sample_weight.defined() || sample_weight.rank() == 0)) {
    sums.values = wide_sum(values);
    sums.weights = Tensor::scalar(static_cast<double>(values.numel()), DType::Float64);
    if (sample_weight.defined()) {
      const Tensor weight = ops::cast(sample_weight, DType::Float64);
      sums = {sums.values * weight, sums.weights * weight};
    }
  } else {
    const Tensor weights = losses::masked_weights(values, sample_weight, mask);
    values = values * weights;
    sums = {wide_sum(values), wide_sum(ops::broadcast_to(weights, values.shape()))};
  }
  if (values.rank() > 1 && values.numel() > 0)
    sums.elements_a_sample = static_cast<double>(values.shape().with(0, 1).numel());
  return sums;
}

[[noreturn]] void throw_takes_values(const Metric& metric) {
  fail(
      "the metric \"{}\" adds up the values that it is given, and can't compare targets with predictions. Use "
      "MeanMetricWrapper for that.",
      metric.name());
}

const Registration kReductionMetrics([] {
  register_builtin<Sum>("keras.metrics", "Sum");
  register_builtin<Mean>("keras.metrics", "Mean");
});

}  // namespace

Sum::Sum(const Options& options)
    : Metric(options.name, result_type(options.dtype)), total_(add_variable("total", {}, DType::Float64)) {}

void Sum::update_state(const Tensor& values, const Tensor& sample_weight) {
  total_.assign_add(sums_of(values, sample_weight, dtype()).values);
}

void Sum::update_state(const Tensor& /*y_true*/, const Tensor& /*y_pred*/, const Tensor& /*sample_weight*/) {
  throw_takes_values(*this);
}

Tensor Sum::result() const { return ops::cast(total_, dtype()); }

Mean::Mean(const Options& options)
    : Metric(options.name, result_type(options.dtype)),
      total_(add_variable("total", {}, DType::Float64)),
      count_(add_variable("count", {}, DType::Float64)) {}

void Mean::update_state(const Tensor& values, const Tensor& sample_weight) {
  const BatchSums sums = sums_of(values, sample_weight, dtype());
  const auto by_sample = [&](const Tensor& sum) {
    return sums.elements_a_sample == 1 ? sum : sum / sums.elements_a_sample;
  };
  total_.assign_add(by_sample(sums.values));
  count_.assign_add(by_sample(sums.weights));
}

void Mean::update_state(const Tensor& /*y_true*/, const Tensor& /*y_pred*/, const Tensor& /*sample_weight*/) {
  throw_takes_values(*this);
}

Tensor Mean::result() const { return ops::cast(ops::divide_no_nan(total_, count_), dtype()); }

MeanMetricWrapper::MeanMetricWrapper(PairFunction function, const MeanOptions& options)
    : MeanMetricWrapper("MeanMetricWrapper", options, Direction::Unknown, std::move(function)) {
  if (!function_) fail("MeanMetricWrapper: the function is empty");
}

void MeanMetricWrapper::update_state(const Tensor& y_true, const Tensor& y_pred, const Tensor& sample_weight) {
  Tensor values = function_(y_true, y_pred);
  // A formula leaves one number of predictions without a last axis, and that must count as the whole batch.
  if (values.rank() == 0 && y_pred.rank() == 1) values = ops::broadcast_to(values, y_pred.shape());
  if (!is_floating(values.dtype())) values = ops::cast(values, dtype());
  const Tensor mask = y_pred.mask();
  Mean::update_state(values, mask.defined() ? losses::masked_weights(values, sample_weight, mask) : sample_weight);
}

void MeanMetricWrapper::omit_from_config(std::string_view key, const Config& value) {
  if (options_[key] == value) options_.take(key);
}

Config MeanMetricWrapper::get_config() const {
  if (typeid(*this) == typeid(MeanMetricWrapper) && options_.find("fn") == nullptr) {
    fail("the metric \"{}\" is a function, which can't be saved: make it a registered subclass of Metric", name());
  }
  Config config = options_;
  config.set("name", name());
  return config;
}

}  // namespace cornu::metrics
