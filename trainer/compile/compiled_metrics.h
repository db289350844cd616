#pragma once

#include <cornu/trainer/compile/outputs.h>
#include <cornu/trainer/per_output.h>

namespace cornu {

/// The metrics given to `compile`, each bound to its output when the outputs are first seen.
class CompiledMetrics : public Metric {
 public:
  CompiledMetrics(const PerOutput<Metric>& plain, const PerOutput<Metric>& weighted);

  bool bound() const { return outputs_.has_value(); }
  /// If it throws, nothing is bound.
  void bind(const Outputs& outputs);

  /// Takes in one batch. `supervised` is as in `Outputs::targets`.
  void update(const TensorTree& y, const TensorTree& y_pred, const TensorTree& sample_weight,
              const std::vector<size_t>& supervised);
  /// The same for a model with one output.
  void update_state(const Tensor& y_true, const Tensor& y_pred, const Tensor& sample_weight = {}) override;
  /// An error: there is a result for each metric.
  Tensor result() const override;
  /// Each under Keras's key, such as "accuracy", "price_mae" or "weighted_accuracy".
  std::vector<std::pair<std::string, Tensor>> named_results() const override;

 private:
  struct Entry {
    Ref<Metric> metric;
    size_t output = 0;
    bool weighted = false;
    std::string key;
  };

  Tree<Ref<Metric>> plain_;
  Tree<Ref<Metric>> weighted_;
  std::optional<Outputs> outputs_;
  std::vector<Entry> entries_;
};

}  // namespace cornu
