#pragma once
// The keyword arguments of `compile`, `fit`, `evaluate` and `predict`, in Keras's order.

#include <cornu/core/data_source.h>
#include <cornu/trainer/callback.h>
#include <cornu/trainer/optimizers/optimizer.h>
#include <cornu/trainer/per_output.h>

namespace cornu {

struct CompileOptions {
  /// May be `nullptr` for a model that is only evaluated, or whose `train_step` has optimizers of its own.
  Ref<Optimizer> optimizer = "rmsprop";
  PerOutput<Loss> loss = {};
  /// `{0.3, 2.0}` or `{{"price", 0.5}}`. An output without one weighs 1.
  Tree<double> loss_weights = {};
  PerOutput<Metric> metrics = {};
  /// Metrics that sample weights and class weights apply to.
  PerOutput<Metric> weighted_metrics = {};
  /// With `jit_compile`, this chooses the mode: see `Trainer::mode`.
  std::optional<bool> run_eagerly = std::nullopt;
  /// How many steps run between the callbacks' batch hooks.
  int64_t steps_per_execution = 1;
  std::optional<bool> jit_compile = std::nullopt;
  /// Whether a model with the policy "mixed_float16" gets a LossScaleOptimizer around its optimizer.
  bool auto_scale_loss = true;
};

/// Pairs of a class number and its weight: `{{0, 1.0}, {1, 5.0}}`. A class that is missing weighs 1.
using ClassWeight = std::vector<std::pair<int64_t, double>>;

/// `{x, y}`, `{x, y, sample_weight}` or a DataSource.
class ValidationData {
 public:
  ValidationData() = default;
  ValidationData(TensorTree x, TensorTree y, TensorTree sample_weight = {})
      : tensors_{std::move(x), std::move(y), std::move(sample_weight)} {}
  /// A named source, which must outlive the call of `fit`.
  ValidationData(const DataSource& source) : source_(std::shared_ptr<void>(), &source) {}
  /// A temporary source, which is kept.
  template <std::derived_from<DataSource> Source>
  ValidationData(Source&& source)  // NOLINT(bugprone-forwarding-reference-overload)
      : source_(detail::moved_to_heap(source)) {}

  explicit operator bool() const { return source_ != nullptr || !tensors_.x.is_none(); }
  const Batch& tensors() const { return tensors_; }
  /// Null if the data is tensors.
  const DataSource* source() const { return source_.get(); }

 private:
  Batch tensors_;
  std::shared_ptr<const DataSource> source_;
};

/// After which epochs to validate, counting from 1: every nth, or those in a list.
struct ValidationFreq {
  ValidationFreq(int64_t period) : every(period) {}
  ValidationFreq(std::initializer_list<int64_t> listed) : epochs(listed) {}
  ValidationFreq(Ints listed) : epochs(std::move(listed)) {}

  std::optional<int64_t> every;
  Ints epochs;
};

struct FitOptions {
  /// By default 32, or with `steps_per_epoch` what spreads the rows over those steps. Not for a DataSource.
  std::optional<int64_t> batch_size = std::nullopt;
  /// The number of the epoch before which training stops.
  int64_t epochs = 1;
  /// 0 is silent, 1 shows a progress bar, and 2 writes a line an epoch.
  int verbose = 1;
  Callbacks callbacks = {};
  /// The share of the rows, taken from the end before shuffling, to validate on if there is no `validation_data`.
  double validation_split = 0;
  ValidationData validation_data = {};
  /// Whether each pass takes the rows in a new order. A DataSource sets its own order.
  bool shuffle = true;
  ClassWeight class_weight = {};
  /// A weight for each row or each of its steps; for several outputs, also a list or a dict of those.
  TensorTree sample_weight = {};
  /// The epoch to start at. The data is taken up where a run from epoch 0 would be by then.
  int64_t initial_epoch = 0;
  /// By default a whole pass. Otherwise an epoch goes on where the last one stopped, and ends early with the pass.
  std::optional<int64_t> steps_per_epoch = std::nullopt;
  std::optional<int64_t> validation_steps = std::nullopt;
  std::optional<int64_t> validation_batch_size = std::nullopt;
  ValidationFreq validation_freq = 1;
};

/// The fields mean what they do in FitOptions.
struct EvaluateOptions {
  std::optional<int64_t> batch_size = std::nullopt;
  int verbose = 1;
  TensorTree sample_weight = {};
  std::optional<int64_t> steps = std::nullopt;
  Callbacks callbacks = {};
};

/// The fields mean what they do in FitOptions.
struct PredictOptions {
  std::optional<int64_t> batch_size = std::nullopt;
  int verbose = 1;
  std::optional<int64_t> steps = std::nullopt;
  Callbacks callbacks = {};
};

/// At most one of the two may be given.
struct TrainOnBatchOptions {
  TensorTree sample_weight = {};
  ClassWeight class_weight = {};
};

struct TestOnBatchOptions {
  TensorTree sample_weight = {};
};

}  // namespace cornu
