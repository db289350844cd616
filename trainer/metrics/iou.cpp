#include <cornu/core/format.h>
#include <cornu/core/ops/ops.h>
#include <cornu/trainer/losses/pairing.h>
#include <cornu/trainer/metrics/confusion.h>
#include <cornu/trainer/metrics/iou.h>

#include <algorithm>

namespace cornu::metrics {
namespace {

const Registration kIouMetrics([] {
  register_builtin<IoU>("keras.metrics", "IoU");
  register_builtin<MeanIoU>("keras.metrics", "MeanIoU");
  register_builtin<OneHotIoU>("keras.metrics", "OneHotIoU");
  register_builtin<OneHotMeanIoU>("keras.metrics", "OneHotMeanIoU");
  register_builtin<BinaryIoU>("keras.metrics", "BinaryIoU");
});

constexpr const char* kClassesKey = "num_classes";
constexpr const char* kTargetsKey = "target_class_ids";

Config saved_classes(int64_t count) { return Config::dict({{kClassesKey, count}}); }
Config saved_classes(int64_t count, const Ints& targets) {
  return Config::dict({{kClassesKey, count}, {kTargetsKey, write_config(targets)}});
}

IoUOptions one_hot_settings(const OneHotIoUOptions& options) {
  return {.ignore_class = options.ignore_class,
          .sparse_y_true = false,
          .sparse_y_pred = options.sparse_y_pred,
          .axis = options.axis};
}

}  // namespace

IoU::IoU(int64_t num_classes, const Ints& target_class_ids, const Options& options)
    : IoU("IoU", options, saved_classes(num_classes, target_class_ids), num_classes, target_class_ids, options) {}

IoU IoU::from_config(const Config& config) {
  ConfigReader reader(config);
  return {reader.take<int64_t>(kClassesKey), reader.take<Ints>(kTargetsKey), reader.finish<Options>()};
}

void IoU::check_classes(std::string_view owner) const {
  check_argument(owner, kClassesKey, classes_, kBinCount);
  const auto is_class = [&](int64_t id) { return id >= 0 && id < classes_; };
  if (targets_ && (targets_->empty() || !std::ranges::all_of(*targets_, is_class))) {
    fail("{}: {} must be class numbers from 0 to {}, got [{}]", owner, kTargetsKey, classes_ - 1, join(*targets_));
  }
  if (!is_integer(dtype())) result_type(dtype());
}

void IoU::update_state(const Tensor& y_true, const Tensor& y_pred, const Tensor& sample_weight) {
  const auto numbers = [&](const Tensor& x, bool sparse) {
    return ops::cast(sparse ? x : ops::argmax(x, settings_.axis), DType::Int64);
  };
  const Tensor predicted = numbers(y_pred, settings_.sparse_y_pred);
  Tensor actual = numbers(y_true, settings_.sparse_y_true);
  if (actual.numel() != predicted.numel()) {
    fail(
        "IoU got {} targets for {} predictions, from shapes {} and {}. Set sparse_y_true or sparse_y_pred to false for "
        "what has an axis of classes",
        actual.numel(), predicted.numel(), y_true.shape(), y_pred.shape());
  }
  actual = ops::reshape(actual, predicted.shape());
  Tensor counted = (actual >= 0) & (actual < classes_) & (predicted >= 0) & (predicted < classes_);
  if (settings_.ignore_class) counted = counted & ops::not_equal(actual, *settings_.ignore_class);
  Tensor weights = ops::cast(counted, DType::Float64);
  if (sample_weight.defined()) weights = losses::masked_weights(weights, ops::cast(sample_weight, dtype()), weights);

  // A hit is in its class's intersection and union. A miss is in the unions of both its classes.
  const Tensor hits = ops::where(ops::equal(actual, predicted), weights, 0.0);
  const auto tally = [&](const Tensor& classes, const Tensor& intersection, const Tensor& either) {
    return ops::segment_sum(ops::reshape(ops::stack({intersection, either}, -1), {-1, 2}), ops::reshape(classes, {-1}),
                            classes_);
  };
  accumulate(sizes_, "sizes", tally(actual, hits, weights) + tally(predicted, ops::zeros_like(hits), weights - hits));
}

Tensor IoU::result() const {
  const DType type = promote(dtype(), DType::Float32);
  if (!sizes_.defined()) return ops::zeros({}, type);
  const Tensor sizes = targets_ ? ops::take(sizes_, Tensor(*targets_, {std::ssize(*targets_)}), 0) : sizes_.value();
  const Tensor unions = sizes[{Slice{}, 1}];
  const Tensor total = ops::sum(ops::divide_no_nan(sizes[{Slice{}, 0}], unions));
  return ops::cast(ops::divide_no_nan(total, ops::sum(ops::cast(unions > 0.0, DType::Float64))), type);
}

MeanIoU::MeanIoU(int64_t num_classes, const Options& options)
    : IoU("MeanIoU", options, saved_classes(num_classes), num_classes, std::nullopt, options) {}

MeanIoU MeanIoU::from_config(const Config& config) {
  ConfigReader reader(config);
  return MeanIoU{reader.take<int64_t>(kClassesKey), reader.finish<Options>()};
}

OneHotIoU::OneHotIoU(int64_t num_classes, const Ints& target_class_ids, const Options& options)
    : IoU("OneHotIoU", options, saved_classes(num_classes, target_class_ids), num_classes, target_class_ids,
          one_hot_settings(options)) {}

OneHotIoU OneHotIoU::from_config(const Config& config) {
  ConfigReader reader(config);
  return {reader.take<int64_t>(kClassesKey), reader.take<Ints>(kTargetsKey), reader.finish<Options>()};
}

OneHotMeanIoU::OneHotMeanIoU(int64_t num_classes, const Options& options)
    : IoU("OneHotMeanIoU", options, saved_classes(num_classes), num_classes, std::nullopt, one_hot_settings(options)) {}

OneHotMeanIoU OneHotMeanIoU::from_config(const Config& config) {
  ConfigReader reader(config);
  return OneHotMeanIoU{reader.take<int64_t>(kClassesKey), reader.finish<Options>()};
}

BinaryIoU::BinaryIoU(const Options& options)
    : IoU("BinaryIoU", options, Config::dict(), 2, options.target_class_ids, {}), threshold_(options.threshold) {}

void BinaryIoU::update_state(const Tensor& y_true, const Tensor& y_pred, const Tensor& sample_weight) {
  IoU::update_state(y_true, y_pred >= threshold_, sample_weight);
}

}  // namespace cornu::metrics
