#pragma once

#include <cornu/core/program.h>
#include <cornu/layers/layer.h>
#include <cornu/layers/metric_owner.h>
#include <cornu/trainer/arguments.h>
#include <cornu/trainer/history.h>
#include <cornu/trainer/metrics/reduction.h>

#include <atomic>

namespace cornu {

/// A bool that a callback, another thread or a signal handler may set.
class StopFlag {
 public:
  StopFlag() = default;
  StopFlag(const StopFlag& other) noexcept : value_(bool{other}) {}
  StopFlag& operator=(const StopFlag& other) noexcept { return *this = bool{other}; }
  StopFlag& operator=(bool value) noexcept {
    value_.store(value, std::memory_order_relaxed);
    return *this;
  }
  operator bool() const noexcept { return value_.load(std::memory_order_relaxed); }

 private:
  std::atomic<bool> value_ = false;
};

/// All that decides the order in which `fit` takes the data. Save it with the weights to resume with the same bits.
struct ShuffleState {
  /// With the number of the pass, this fixes the order of tensors' rows. The first shuffle draws one if there is none.
  std::optional<int64_t> seed = std::nullopt;
  /// The pass with which epoch 0 of the present run began.
  int64_t first_pass = 0;
  /// The first pass not yet begun, where a `fit` from epoch 0 starts.
  int64_t next_pass = 0;

  bool operator==(const ShuffleState&) const = default;
};

/// Makes a Layer trainable: `class Regressor : public layers::Dense, public Trainer {}`.
/// A call that throws leaves the model as it was after the last good step. Several threads may predict at once.
class Trainer : public MetricOwner {
 public:
  Trainer();
  Trainer(Trainer&&) noexcept;
  Trainer& operator=(Trainer&&) noexcept;
  ~Trainer() override;

  /// Sets the optimizer, the losses, the metrics and the mode, in place of any before.
  void compile(const CompileOptions& options = {});
  bool compiled() const;
  /// What `compile` was given, with the mode as it is now. An error before `compile`.
  CompileOptions compile_options() const;
  /// The same as Keras's `compile_config`; an empty dict before `compile`.
  Config get_compile_config() const;
  /// Compiles from such a config. A `jit_compile` that is true or "auto" leaves the mode to `default_mode()`.
  void compile_from_config(const Config& config);

  /// Trains on tensors, whose first axis has the samples, or on a source's batches.
  History fit(const TensorTree& x, const TensorTree& y = {}, const FitOptions& options = {});
  History fit(const DataSource& data, const FitOptions& options = {});
  /// The loss and the metrics over the data, in the order of `metrics_names`.
  Logs evaluate(const TensorTree& x, const TensorTree& y = {}, const EvaluateOptions& options = {});
  Logs evaluate(const DataSource& data, const EvaluateOptions& options = {});
  /// The outputs for all batches, joined along the first axis. It needs no `compile`.
  TensorTree predict(const TensorTree& x, const PredictOptions& options = {});
  TensorTree predict(const DataSource& data, const PredictOptions& options = {});

  /// Each runs one step on all the rows, and reports that batch alone.
  Logs train_on_batch(const TensorTree& x, const TensorTree& y = {}, const TrainOnBatchOptions& options = {});
  Logs test_on_batch(const TensorTree& x, const TensorTree& y = {}, const TestOnBatchOptions& options = {});
  TensorTree predict_on_batch(const TensorTree& x);

  // The steps are tensor code. Outside eager mode each is traced once for each batch shape, so the host values that it
  // reads are frozen.

  /// Updates the weights and the metrics from one batch, and returns the logs as a dict: `{{"loss", loss}}`.
  virtual TensorTree train_step(const Batch& data);
  /// Updates the metrics from one batch, and returns the logs.
  virtual TensorTree test_step(const Batch& data);
  /// The outputs for one batch.
  virtual TensorTree predict_step(const Batch& data);
  /// The weighted sum of the compiled losses, plus the layers' own.
  virtual Tensor compute_loss(const TensorTree& x, const TensorTree& y, const TensorTree& y_pred,
                              const TensorTree& sample_weight, bool training);
  /// Updates the compiled metrics, and returns `get_metrics_result()`.
  virtual TensorTree compute_metrics(const TensorTree& x, const TensorTree& y, const TensorTree& y_pred,
                                     const TensorTree& sample_weight);

  /// A name for each input or output, in the order of their leaves, if the model has names. A dict's are its keys.
  virtual std::vector<std::string> input_names() const;
  virtual std::vector<std::string> output_names() const;

  /// The loss tracker, the layers' own metrics, the compiled metrics as one, and each output's loss tracker.
  /// The layer's `metrics_variables` are those of all these.
  std::vector<Ref<Metric>> metrics() const final;
  /// The names of what `evaluate` returns. Before its first batch, a model without output names counts as having one.
  std::vector<std::string> metrics_names() const;
  /// The present value of each metric, as a dict.
  TensorTree get_metrics_result() const;
  void reset_metrics();
  /// The mean that is logged as "loss". This and the two below are empty before `compile`.
  const Ref<metrics::Mean>& loss_tracker() const;
  /// The metrics given to `compile`, as one that holds them; empty if there are none.
  Ref<Metric> compile_metrics() const;
  const Ref<Optimizer>& optimizer() const;

  /// The mode that the next step runs in: eager if `run_eagerly`, else jit or graph as `jit_compile` says. What they
  /// leave open comes from `default_mode()`.
  Mode mode() const;
  /// Sets `run_eagerly` and `jit_compile` to give that mode.
  void set_mode(Mode mode);
  int64_t steps_per_execution() const;
  void set_steps_per_execution(int64_t steps);
  /// The most threads that this model's steps use: its own count, or else the process's `thread_count()`.
  int threads() const;
  /// Gives the model a count of its own, or with nullopt takes that away. It is not saved. A step in eager mode is then
  /// an error, since eager ops use the process's count.
  void set_threads(std::optional<int> count);
  /// The program that trains on batches of these specs, compiled if need be, to inspect. Eager mode has none.
  std::shared_ptr<const Program> train_program(const SpecTree& x, const SpecTree& y,
                                               const SpecTree& sample_weight = {});
  /// Has the steps traced again. Call it after a change to the layers, or to a host value that a step reads.
  void clear_programs();

  /// What the last `fit` did, or has done so far.
  const History& history() const;
  const ShuffleState& shuffle_state() const;
  void set_shuffle_state(const ShuffleState& state);

  /// Short for the functions of `saving/saving.h`: `save_model`, `save_weights` and `load_weights`.
  void save(const std::string& path) const;
  void save_weights(const std::string& path) const;
  void load_weights(const std::string& path);

  /// The Layer that this is mixed into; an error if there is none.
  Layer& as_layer();
  const Layer& as_layer() const;

  /// These choose the mode, and `compile` sets both.
  std::optional<bool> run_eagerly;
  std::optional<bool> jit_compile;
  /// Each ends its call after the execution that is under way.
  StopFlag stop_training;
  StopFlag stop_evaluating;
  StopFlag stop_predicting;
  /// Has `fit` finish the execution or the validation that is under way, write a backup if a callback keeps one, and
  /// return with `History::interrupted`, without ending the epoch. It may be set before the call; `fit` clears it.
  StopFlag interrupt_training;
  /// Your own data, such as the names of the classes. It is saved and loaded with the model.
  Config metadata = Config::dict();

 private:
  friend struct TrainerState;

  std::unique_ptr<struct TrainerState> trainer_state_;
};

}  // namespace cornu
