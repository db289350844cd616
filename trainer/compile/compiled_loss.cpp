#include <cornu/core/format.h>
#include <cornu/core/ops/operators.h>
#include <cornu/core/scope.h>
#include <cornu/trainer/compile/by_name.h>
#include <cornu/trainer/compile/compiled_loss.h>

namespace cornu {

CompiledLoss::CompiledLoss(const PerOutput<Loss>& given, Tree<double> weights)
    : given_(given.tree().map([](const Choice<Loss>& choice) {
        return choice.object ? Named{choice.object->name(), choice.object}
                             : Named{choice.name, loss_named(choice.name)};
      })),
      weights_(std::move(weights)),
      empty_(given_.flatten().empty()) {
  weights_.for_each([&](double weight) {
    if (empty_) fail("compile: loss_weights are given, but no loss");
    check_argument("compile", "loss_weights", weight, rules::kFinite);
  });
}

void CompiledLoss::bind(const Outputs& outputs) {
  const auto losses = outputs.one_each(given_, "loss");
  const auto weights = outputs.one_each(weights_, "loss_weights");
  std::vector<std::string> names;
  for (size_t i = 0; i < outputs.size(); ++i) {
    const std::optional<Named>& named = losses[i];
    if (!named) continue;
    terms_.push_back({named->loss, weights[i]});
    supervised_.push_back(i);
    names.push_back(unused_name((outputs.name(i).empty() ? named->name : outputs.name(i)) + "_loss", names));
  }
  if (names.size() > 1) {
    for (const std::string& name : names) trackers_.emplace_back(metrics::Mean({.name = name}));
  }
  outputs_ = outputs;
}

Tensor CompiledLoss::operator()(const TensorTree& y, const TensorTree& y_pred, const TensorTree& sample_weight) const {
  const NameScope scope("loss");
  const Outputs& outputs = outputs_.value();  // NOLINT(bugprone-unchecked-optional-access)
  const Tensors predictions = outputs.predictions(y_pred);
  const Tensors targets = outputs.targets(y, supervised_);
  const Tensors weights = outputs.sample_weights(sample_weight);
  Tensor total;
  for (size_t i = 0; i < terms_.size(); ++i) {
    const size_t output = supervised_[i];
    if (!targets[output].defined()) fail("{} has a loss, but y has no target for it", outputs.describe(output));
    const Tensor& prediction = predictions[output];
    Tensor value;
    try {
      value = terms_[i].loss(targets[output], prediction, weights[output]);
    } catch (Error& error) {
      if (outputs.size() > 1) error.add_context("in the loss of " + outputs.describe(output));
      throw;
    }
    if (!trackers_.empty()) trackers_[i]->update_state(value, prediction.rank() > 0 ? prediction.dim(0) : 1);
    if (const std::optional<double> weight = terms_[i].weight) value = value * *weight;
    total = total.defined() ? total + value : value;
  }
  return total;
}

}  // namespace cornu
