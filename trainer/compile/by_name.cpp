#include <cornu/core/format.h>
#include <cornu/trainer/compile/by_name.h>
#include <cornu/trainer/losses/crossentropy.h>
#include <cornu/trainer/metrics/accuracy.h>

#include <algorithm>

namespace cornu {
namespace {

enum class Labels : uint8_t { Binary, Sparse, OneHot };

Labels labels_of(const Tensor& y_true, const Tensor& y_pred) {
  if (y_pred.rank() < 2 || y_pred.dim(-1) == 1) return Labels::Binary;
  return y_true.rank() < y_pred.rank() || y_true.dim(-1) == 1 ? Labels::Sparse : Labels::OneHot;
}

Tensor crossentropy_by_shape(const Tensor& y_true, const Tensor& y_pred) {
  const Labels labels = labels_of(y_true, y_pred);
  if (labels == Labels::Binary) return losses::binary_crossentropy(y_true, y_pred);
  return labels == Labels::Sparse ? losses::sparse_categorical_crossentropy(y_true, y_pred)
                                  : losses::categorical_crossentropy(y_true, y_pred);
}

Tensor accuracy_by_shape(const Tensor& y_true, const Tensor& y_pred) {
  const Labels labels = labels_of(y_true, y_pred);
  if (labels == Labels::Binary) return metrics::binary_accuracy(y_true, y_pred);
  return labels == Labels::Sparse ? metrics::sparse_categorical_accuracy(y_true, y_pred)
                                  : metrics::categorical_accuracy(y_true, y_pred);
}

class AccuracyByShape : public metrics::MeanMetricWrapper {
 public:
  AccuracyByShape() : MeanMetricWrapper("accuracy", metrics::MeanOptions{}, Direction::Up, accuracy_by_shape) {}
};

bool is_either(std::string name, std::string_view first, std::string_view second) {
  name = lower_case(std::move(name));
  return name == first || name == second;
}

}  // namespace

Ref<Loss> loss_named(const std::string& name) {
  if (!is_either(name, "crossentropy", "ce")) return name;
  return losses::LossFunctionWrapper(crossentropy_by_shape, {.name = name});
}

Ref<Metric> metric_named(const std::string& name) {
  Ref<Metric> metric = is_either(name, "accuracy", "acc") ? Ref<Metric>(AccuracyByShape()) : Ref<Metric>(name);
  metric->set_name(name);
  return metric;
}

}  // namespace cornu
