#pragma once

#include <cornu/trainer/compile/outputs.h>
#include <cornu/trainer/metrics/reduction.h>
#include <cornu/trainer/per_output.h>

namespace cornu {

/// The losses given to `compile`, each bound to its output when the outputs are first seen.
class CompiledLoss {
 public:
  CompiledLoss(const PerOutput<Loss>& given, Tree<double> weights);

  bool empty() const { return empty_; }
  bool bound() const { return outputs_.has_value(); }
  /// If it throws, nothing is bound.
  void bind(const Outputs& outputs);

  /// The weighted sum of the losses. With several, each also goes to its tracker.
  Tensor operator()(const TensorTree& y, const TensorTree& y_pred, const TensorTree& sample_weight) const;

  /// The outputs that have a loss.
  const std::vector<size_t>& supervised() const { return supervised_; }
  /// A mean such as "price_loss" for each loss, if there are several.
  const std::vector<Ref<metrics::Mean>>& trackers() const { return trackers_; }

 private:
  struct Named {
    std::string name;
    Ref<Loss> loss;
  };
  struct Term {
    Ref<Loss> loss;
    std::optional<double> weight;
  };

  Tree<Named> given_;
  Tree<double> weights_;
  bool empty_;
  std::optional<Outputs> outputs_;
  std::vector<Term> terms_;
  std::vector<size_t> supervised_;
  std::vector<Ref<metrics::Mean>> trackers_;
};

}  // namespace cornu
