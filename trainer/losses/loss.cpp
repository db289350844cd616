#include <cornu/core/format.h>
#include <cornu/core/ops/ops.h>
#include <cornu/trainer/losses/loss.h>
#include <cornu/trainer/losses/pairing.h>
#include <cornu/trainer/saved_options.h>

namespace cornu {
namespace {

Tensor both_masks(const Tensor& values, const Tensor& outer) {
  Tensor inner = values.mask();
  if (!outer.defined()) return inner;
  if (!inner.defined()) return outer;
  return ops::logical_and(losses::aligned(outer, values, "a mask"), losses::aligned(inner, values, "a mask"));
}

Tensor reduced(const Tensor& unweighted, const Tensor& sample_weight, const Tensor& mask, std::string_view reduction) {
  const bool plain_mean = reduction == "sum_over_batch_size" || reduction == "mean";
  const Tensor weights = losses::masked_weights(unweighted, sample_weight, mask);
  Tensor values = weights.defined() ? unweighted * weights : unweighted;
  if (reduction == "none" || values.rank() == 0) return values;
  Tensor total = ops::sum(values);
  if (reduction == "sum" || values.numel() == 0) return total;
  if (!plain_mean && weights.defined()) return ops::divide_no_nan(total, ops::sum(weights));
  if (!mask.defined()) return total / static_cast<double>(values.numel());
  // The mean over what the mask lets through.
  const double repeats = static_cast<double>(values.numel()) / static_cast<double>(mask.numel());
  return ops::divide_no_nan(total, ops::sum(ops::cast(mask, total.dtype())) * repeats);
}

}  // namespace

void Loss::read_base_options() {
  name_ = options_["name"].as_string();
  reduction_ = read_config<std::optional<std::string>>(options_["reduction"]).value_or("none");
  const Config* dtype = options_.find("dtype");
  dtype_ = read_config<std::optional<DType>>(dtype != nullptr ? *dtype : Config());
  if (dtype_ && *dtype_ != DType::Float32 && *dtype_ != DType::Float64) {
    fail("a loss's dtype must be float32 or float64, got {}", *dtype_);
  }
  omit_from_config("dtype", {});
}

void Loss::omit_from_config(std::string_view key, const Config& value) {
  if (const Config* present = options_.find(key); present != nullptr && *present == value) options_.take(key);
}

const std::string& Loss::name() const {
  if (name_.empty()) name_ = unique_name(snake_case(class_name_of(typeid(*this))));
  return name_;
}

Config Loss::get_config() const {
  Config config = options_;
  config.set("name", name());
  return config;
}

void Loss::restore_base_config(const Config& config) {
  const auto options = restored_options<LossOptions>(get_config(), config, {"name", "reduction", "dtype"});
  options_ = write_options(checked("Loss", options), options_);
  read_base_options();
}

Tensor Loss::operator()(const Tensor& y_true, const Tensor& y_pred, const Tensor& sample_weight) const {
  try {
    const DType dtype = dtype_.value_or(promote(y_pred.dtype(), DType::Float32));
    const Tensor values =
        call(takes_labels() ? y_true : ops::cast(y_true, dtype), losses::cast_predictions(y_pred, dtype));
    return reduced(ops::cast(values, dtype), sample_weight, both_masks(values, y_pred.mask()), reduction_);
  } catch (Error& error) {
    error.add_subject(strformat("loss \"{}\"", name()));
    throw;
  }
}

namespace losses {

LossFunctionWrapper::LossFunctionWrapper(PairFunction function, const LossOptions& options)
    : LossFunctionWrapper("LossFunctionWrapper", options, std::move(function)) {
  if (!function_) fail("LossFunctionWrapper: the function is empty");
}

Config LossFunctionWrapper::get_config() const {
  if (typeid(*this) == typeid(LossFunctionWrapper)) {
    fail("the loss \"{}\" is a function, which can't be saved: make it a registered subclass of Loss", name());
  }
  return Loss::get_config();
}

Tensor LossFunctionWrapper::call(const Tensor& y_true, const Tensor& y_pred) const {
  if (takes_labels()) return function_(y_true, y_pred);
  const Pair pair = match_ranks(y_true, y_pred);
  return function_(pair.y_true, pair.y_pred);
}

}  // namespace losses
}  // namespace cornu
