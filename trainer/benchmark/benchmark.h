#pragma once
// Times the steps of a layer or a model. Afterwards its variables, and those of its optimizer and its metrics, hold
// what they held before. One that was not built is built. Under a DataParallel, the ranks share each batch, and their
// results are gathered.

#include <cornu/core/settings.h>
#include <cornu/layers/layer.h>
#include <cornu/trainer/benchmark/result.h>

#include <functional>

namespace cornu {

struct BenchmarkOptions {
  /// Samples in a run, rounded down to whole batches. A run that needs more than the data has goes round it again.
  int64_t samples = 1000;
  int64_t batch_size = 20;
  /// Batches that run untimed before the first run. Compiling is never timed.
  int64_t warmup_batches = 2;
  int64_t runs = 5;
  /// By default a model's own, and else `default_mode()`.
  std::optional<Mode> mode = std::nullopt;
  /// Gives the time in seconds. By default a steady clock.
  std::function<double()> clock = nullptr;

  /// The number of batches in a run. Options out of range, or fewer samples than a batch, are an error.
  int64_t batches_in_run() const;
};

/// Times a model's `predict_step`, or a layer's call, on batches of `x`. Of a list of inputs to a layer with further
/// `call_parameters`, those after the first go to these: `{query, value}` for attention, or `{x, h, c}` for an LSTM.
BenchmarkResult benchmark_predict(Layer& layer, const TensorTree& x, const BenchmarkOptions& options = {});

/// Times a compiled model's `train_step`. Anything else learns by SGD on the mean squared error, against random targets
/// if there is no `y`. A layer that is no model also computes the gradients of its inputs, as it does inside one.
BenchmarkResult benchmark_train(Layer& layer, const TensorTree& x, const TensorTree& y = {},
                                const BenchmarkOptions& options = {});

/// The specs of what `benchmark_predict` computes for one batch of `x`.
SpecTree benchmark_output_specs(Layer& layer, const TensorTree& x, int64_t batch_size);

/// Times any function of a batch of `data`, as a step of `jit` in that mode.
BenchmarkResult benchmark_function(FunctionRef<TensorTree(const TensorTree&)> step, const TensorTree& data,
                                   const BenchmarkOptions& options = {});

}  // namespace cornu
