// The steps, and how they are called.

#include <cornu/core/autodiff.h>
#include <cornu/core/format.h>
#include <cornu/core/log.h>
#include <cornu/core/ops/ops.h>
#include <cornu/core/scope.h>
#include <cornu/trainer/loop/feed.h>
#include <cornu/trainer/state.h>

#include <algorithm>
#include <unordered_set>

namespace cornu {
namespace {

int64_t rows_of(const TensorTree& x) {
  const Tensors leaves = x.flatten();
  return leaves.empty() || leaves[0].rank() == 0 ? 1 : leaves[0].dim(0);
}

/// A train step names its variables before it calls the model, so layers that build on their first call are called
/// once beforehand, and what that writes is dropped.
void rehearse(Layer& layer, const TensorTree& x) {
  if (std::ranges::all_of(layer.flatten_layers(), &Layer::built)) return;
  const OutsideTrace outside;
  const Transaction dropped;
  const TensorTree sample = x.map([](const Tensor& leaf) {
    if (leaf.is_concrete()) return leaf;
    const Tensor mask = leaf.mask();
    return ops::zeros(leaf.shape(), leaf.dtype())
        .with_mask(mask.defined() ? ops::ones(mask.shape(), mask.dtype()) : mask);
  });
  try {
    layer(sample, {.training = true});
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
    // The step itself reports this, unless it is one that never calls the model so.
  }
}

/// Gives the optimizer slots for weights that were frozen when it was built, unless it belongs to another model.
void follow_trainable_set(Optimizer& optimizer, const Layer& layer, const Variables& trainable) {
  std::unordered_set<const void*> own;
  for (const Variable& variable : layer.variables()) own.insert(variable.id());
  const auto is_own = [&](const Variable& variable) { return own.contains(variable.id()); };
  if (std::ranges::all_of(optimizer.known_variables(), is_own)) optimizer.build(trainable);
}

TensorTree checked_logs(TensorTree logs, std::string_view step) {
  const bool flat_dict = logs.is_dict() && std::ranges::all_of(logs.children(), &TensorTree::is_leaf);
  if (!flat_dict && !logs.is_none()) {
    fail("{} must return a dict of tensors, such as {{{{\"loss\", loss}}}}, but returned {}", step, specs_of(logs));
  }
  return logs;
}

}  // namespace

TensorTree TrainerState::run_step(Trainer& model, Step step, const TensorTree& packed) {
  Batch data = unpack(packed);
  if (step == Step::Predict) return model.predict_step(data);
  if (step == Step::Test) return checked_logs(model.test_step(data), "test_step");

  if (step == Step::TrainWithClassWeights) data.sample_weight = class_weights.sample_weight(data);
  if (rehearsed) return checked_logs(model.train_step(data), "train_step");
  Layer& layer = model.as_layer();
  rehearse(layer, data.x);
  const size_t known = layer.trainable_variables().size();
  TensorTree logs = checked_logs(model.train_step(data), "train_step");
  if (layer.trainable_variables().size() != known) {
    fail<StateError>("{}: train_step made new weights, which it would not train. Build every layer before training.",
                     layer.describe());
  }
  rehearsed = true;
  return logs;
}

std::shared_ptr<const Program> TrainerState::program(Trainer& model, Step step, Mode mode, const SpecTree& packed) {
  return programs[static_cast<size_t>(step)].get(
      mode, packed, [&](const TensorTree& batch) { return run_step(model, step, batch); }, {.threads = threads});
}

Step TrainerState::prepare_training(const ClassWeight& class_weight) {
  if (unrestored) throw StateError(unrestored->reason);
  if (const Ref<Optimizer>& optimizer = compiled->options.optimizer) optimizer->check_usable();
  if (class_weight.empty()) return Step::Train;
  if (class_weights.set(class_weight)) {
    programs[static_cast<size_t>(Step::TrainWithClassWeights)].clear();
    ++generation;
  }
  return Step::TrainWithClassWeights;
}

TensorTree Trainer::train_step(const Batch& data) {
  TrainerState::Compiled& compiled = TrainerState::of(*this).require_compiled("train_step");
  Layer& layer = as_layer();
  const Variables trainable = layer.trainable_variables();
  TensorTree y_pred;
  Tensor loss;
  const auto forward = [&] {
    y_pred = layer(data.x, {.training = true});
    loss = compute_loss(data.x, data.y, y_pred, data.sample_weight, true);
    return loss.rank() == 0 ? loss : ops::sum(loss);
  };
  if (trainable.empty()) {
    forward();
    if (!std::exchange(compiled.warned_of_no_weights, true)) {
      write_log(LogLevel::Warning, layer.describe() + " has no trainable weights");
    }
  } else {
    if (!optimizer()) fail<StateError>("training needs an optimizer, but the model was compiled with none");
    const Tensors gradients = value_and_grad([&] { return optimizer()->scale_loss(forward()); }, trainable).gradients;
    follow_trainable_set(*optimizer(), layer, trainable);
    optimizer()->apply(gradients, trainable);
  }
  compiled.loss_tracker->update_state(loss, rows_of(data.x));
  return compute_metrics(data.x, data.y, y_pred, data.sample_weight);
}

TensorTree Trainer::test_step(const Batch& data) {
  const TrainerState::Compiled& compiled = TrainerState::of(*this).require_compiled("test_step");
  const TensorTree y_pred = as_layer()(data.x, {.training = false});
  compiled.loss_tracker->update_state(compute_loss(data.x, data.y, y_pred, data.sample_weight, false), rows_of(data.x));
  return compute_metrics(data.x, data.y, y_pred, data.sample_weight);
}

TensorTree Trainer::predict_step(const Batch& data) { return as_layer()(data.x, {.training = false}); }

Tensor Trainer::compute_loss(const TensorTree& /*x*/, const TensorTree& y, const TensorTree& y_pred,
                             const TensorTree& sample_weight, bool /*training*/) {
  Tensor total;
  if (const auto& compiled = TrainerState::of(*this).compiled; compiled && !compiled->loss.empty()) {
    if (!compiled->loss.bound()) compiled->loss.bind(Outputs(y_pred, output_names()));
    total = compiled->loss(y, y_pred, sample_weight);
  }
  for (const Tensor& added : as_layer().losses()) {
    const Tensor value = ops::sum(ops::cast(added, promote(added.dtype(), DType::Float32)));
    total = total.defined() ? total + value : value;
  }
  if (!total.defined())
    fail<StateError>("there is no loss to compute: the model was compiled with none, and no layer adds one");
  return total;
}

TensorTree Trainer::compute_metrics(const TensorTree& /*x*/, const TensorTree& y, const TensorTree& y_pred,
                                    const TensorTree& sample_weight) {
  if (const auto& compiled = TrainerState::of(*this).compiled; compiled && compiled->metrics) {
    if (!compiled->metrics->bound()) compiled->metrics->bind(Outputs(y_pred, output_names()));
    compiled->metrics->update(y, y_pred, sample_weight, compiled->loss.supervised());
  }
  return get_metrics_result();
}

}  // namespace cornu
