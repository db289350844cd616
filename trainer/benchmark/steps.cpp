// The steps by which a layer or a model is measured.

#include <cornu/core/format.h>
#include <cornu/core/ops/ops.h>
#include <cornu/core/storage.h>
#include <cornu/core/tape.h>
#include <cornu/layers/attention/attention.h>
#include <cornu/layers/rnn/rnn.h>
#include <cornu/trainer/benchmark/benchmark.h>
#include <cornu/trainer/benchmark/samples.h>
#include <cornu/trainer/loop/feed.h>
#include <cornu/trainer/optimizers/sgd.h>
#include <cornu/trainer/trainer.h>

#include <algorithm>

namespace cornu {
namespace {

/// Apart from the seeds of `random_inputs`, or a layer that changes nothing would have no error to learn from.
constexpr int64_t kFirstTargetSeed = 1 << 20;

/// Gives the variables of a built layer their present values back when it ends.
class RestoredVariables {
 public:
  explicit RestoredVariables(const Layer& layer) {
    keep(layer.variables());
    keep(layer.metrics_variables());
    for (const Layer* part : layer.flatten_layers()) {
      if (const auto* recurrent = dynamic_cast<const layers::RNN*>(part)) keep(recurrent->states());
    }
  }
  ~RestoredVariables() {
    for (const auto& [variable, bytes] : kept_) std::ranges::copy(bytes, variable.storage().overwrite(nullptr).data());
  }
  RestoredVariables(const RestoredVariables&) = delete;
  RestoredVariables& operator=(const RestoredVariables&) = delete;

  void keep(const Variables& variables) {
    for (const Variable& variable : variables) {
      const Buffer& memory = variable.buffer();
      kept_.emplace_back(variable, std::vector(memory.data(), memory.data() + memory.size()));
    }
  }

 private:
  std::vector<std::pair<Variable, std::vector<std::byte>>> kept_;
};

TensorTree call_with_inputs(Layer& layer, const TensorTree& x, bool training) {
  const std::vector<std::string_view> parameters = layer.call_parameters();
  // The further parameters of these are flags, and their tensors come as one list.
  const bool takes_list = parameters.size() < 2 || dynamic_cast<const layers::ScoredAttention*>(&layer) != nullptr;
  if (takes_list || !x.is_list() || x.size() < 2) return layer(x, {.training = training});
  const std::vector<TensorTree> further(x.children().begin() + 1, x.children().end());
  std::vector<TensorTree::Entry> arguments;
  if (further.size() < parameters.size()) {
    for (size_t i = 0; i < further.size(); ++i) arguments.emplace_back(parameters[i + 1], further[i]);
  } else if (parameters.size() == 2) {
    arguments.emplace_back(parameters[1], TensorTree::list(further));
  } else {
    fail("{} takes at most {} inputs ({}), got {}", layer.describe(), parameters.size(), join(parameters), x.size());
  }
  return layer(x[0], {.training = training, .tensors = TensorTree::dict(std::move(arguments))});
}

TensorTree predict_batch(Layer& layer, const TensorTree& x) {
  auto* model = dynamic_cast<Trainer*>(&layer);
  return model != nullptr ? model->predict_step({x}) : call_with_inputs(layer, x, false);
}

/// Runs `step` on the first batch and drops what it writes. That builds all that it uses.
SpecTree dry_run(TreeFunction step, const TensorTree& data, int64_t batch_size) {
  const Transaction dropped;
  return specs_of(step(unpack(batch_at(pack({data}), 0, batch_size)).x));
}

BenchmarkOptions in_own_mode(const Layer& layer, BenchmarkOptions options) {
  options.batches_in_run();
  const auto* model = dynamic_cast<const Trainer*>(&layer);
  if (model != nullptr && !options.mode) options.mode = model->mode();
  return options;
}

Tensor squared_error(const Layer& layer, const TensorTree& y, const TensorTree& y_pred) {
  const Tensors targets = y.flatten();
  const Tensors outputs = y_pred.flatten();
  if (!std::ranges::equal(targets, outputs, {}, &Tensor::shape, &Tensor::shape)) {
    fail("{} gives {} for a batch, but the targets are {}", layer.describe(), specs_of(y_pred), specs_of(y));
  }
  Tensor loss = 0.0;
  for (size_t i = 0; i < outputs.size(); ++i) {
    const DType dtype = is_floating(outputs[i].dtype()) ? outputs[i].dtype() : DType::Float32;
    loss = loss + ops::mean(ops::square(ops::cast(outputs[i], dtype) - ops::cast(targets[i], dtype)));
  }
  for (const Tensor& added : layer.losses()) loss = loss + ops::sum(added);
  return loss;
}

/// One update. It returns the loss and the gradients of the inputs, so that the compiler can't drop their work.
TensorTree descend(Layer& layer, Optimizer& optimizer, const TensorTree& x, const TensorTree& y) {
  const Variables weights = layer.trainable_variables();
  Tensors inputs = dynamic_cast<const Trainer*>(&layer) == nullptr ? x.flatten() : Tensors();
  std::erase_if(inputs, [](const Tensor& input) { return !is_floating(input.dtype()); });
  Tape tape;
  for (const Variable& weight : weights) tape.watch(weight);
  for (const Tensor& input : inputs) tape.watch(input);
  const Tensor loss = squared_error(layer, y, call_with_inputs(layer, x, true));
  tape.backward(Tensors{loss}, Tensors{Tensor::scalar(1, loss.dtype())});

  Tensors gradients;
  for (const Variable& weight : weights) gradients.push_back(tape.gradient(weight));
  if (std::ranges::any_of(gradients, &Tensor::defined)) optimizer.apply(gradients, weights);
  Tensors results{loss};
  for (const Tensor& input : inputs) {
    if (const Tensor gradient = tape.gradient(input); gradient.defined()) results.push_back(gradient);
  }
  return results;
}

TensorTree random_targets(const SpecTree& outputs, int64_t batches) {
  int64_t seed = kFirstTargetSeed;
  return outputs.map([&](const TensorSpec& spec) { return random_batches(spec, batches, std::nullopt, seed++); });
}

}  // namespace

SpecTree benchmark_output_specs(Layer& layer, const TensorTree& x, int64_t batch_size) {
  return dry_run([&](const TensorTree& batch) { return predict_batch(layer, batch); }, x, batch_size);
}

BenchmarkResult benchmark_predict(Layer& layer, const TensorTree& x, const BenchmarkOptions& options) {
  const BenchmarkOptions settled = in_own_mode(layer, options);
  benchmark_output_specs(layer, x, options.batch_size);
  const RestoredVariables restored(layer);
  return benchmark_function([&](const TensorTree& batch) { return predict_batch(layer, batch); }, x, settled);
}

BenchmarkResult benchmark_train(Layer& layer, const TensorTree& x, const TensorTree& y,
                                const BenchmarkOptions& options) {
  const BenchmarkOptions settled = in_own_mode(layer, options);
  const int64_t size = options.batch_size;
  const int64_t rows = count_rows({x, y});
  const SpecTree outputs =
      dry_run([&](const TensorTree& batch) { return call_with_inputs(layer, batch, true); }, x, size);
  RestoredVariables restored(layer);

  if (auto* model = dynamic_cast<Trainer*>(&layer); model != nullptr && model->compiled()) {
    const auto step = [&](const TensorTree& batch) { return model->train_step({batch[0], batch[1]}); };
    const TensorTree data = TensorTree::list({x, y});
    if (model->optimizer()) model->optimizer()->check_usable();
    dry_run(step, data, size);
    if (model->optimizer()) restored.keep(model->optimizer()->variables());
    restored.keep(model->as_layer().metrics_variables());
    return benchmark_function(step, data, settled);
  }

  const int64_t batches = std::min(rows / size, options.batches_in_run());
  const TensorTree inputs = unpack(batch_at(pack({x}), 0, batches * size)).x;
  const TensorTree targets = y.is_none() ? random_targets(outputs, batches) : batch_at(y, 0, batches * size);
  optimizers::SGD optimizer({.name = "benchmark"});
  const auto step = [&](const TensorTree& batch) { return descend(layer, optimizer, batch[0], batch[1]); };
  return benchmark_function(step, TensorTree::list({inputs, targets}), settled);
}

}  // namespace cornu
