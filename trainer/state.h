#pragma once
// What a Trainer holds. Only the trainer's own sources include this.

#include <cornu/trainer/compile/compiled_loss.h>
#include <cornu/trainer/compile/compiled_metrics.h>
#include <cornu/trainer/loop/class_weights.h>
#include <cornu/trainer/trainer.h>

#include <array>

namespace cornu {

/// The functions that are traced. Each has its own programs.
enum class Step : uint8_t { Train, TrainWithClassWeights, Test, Predict };

/// It holds no pointer to its Trainer, which can therefore move.
struct TrainerState {
  /// What `compile` makes, and the next `compile` replaces.
  struct Compiled {
    explicit Compiled(const CompileOptions& given);

    CompileOptions options;
    Ref<metrics::Mean> loss_tracker;
    CompiledLoss loss;
    /// Empty if there are no metrics.
    Ref<CompiledMetrics> metrics;
    /// The names that the last evaluation gave, which an overridden step decides.
    std::optional<std::vector<std::string>> evaluated_names;
    bool warned_of_no_weights = false;
  };

  /// What a file had for the model that could not be restored. It is saved again as it is.
  struct Unrestored {
    /// The message for whatever needs it.
    std::string reason;
    /// The file's compile settings, if those are at fault. The model is then compiled without an optimizer, or not at
    /// all.
    Config config = {};
    /// By path below the optimizer's group.
    std::vector<std::pair<std::string, Variable>> optimizer_state = {};
  };

  /// The state of a model; an error if that was moved from.
  static TrainerState& of(const Trainer& model);

  /// What `compile` made. Without that, an error that names the `action`.
  Compiled& require_compiled(std::string_view action) const;
  /// Calls the model's step on a packed batch, eagerly or in a trace.
  TensorTree run_step(Trainer& model, Step step, const TensorTree& packed);
  /// The program that does so for such batches.
  std::shared_ptr<const Program> program(Trainer& model, Step step, Mode mode, const SpecTree& packed);
  /// The train step that applies these class weights, if there are any.
  Step prepare_training(const ClassWeight& class_weight);
  /// The names in the order of Keras's `evaluate`: those of the metrics, then the rest as they are.
  static std::vector<std::string> in_metric_order(const Trainer& model, const Compiled& compiled,
                                                  const std::vector<std::string>& names);

  std::unique_ptr<Compiled> compiled;
  /// Dropped by a `compile` that replaces the optimizer.
  std::optional<Unrestored> unrestored;
  int64_t steps_per_execution = 1;
  std::optional<int> threads;
  std::array<ProgramCache, 4> programs = {ProgramCache("train_step"), ProgramCache("train_step with class weights"),
                                          ProgramCache("test_step"), ProgramCache("predict_step")};
  /// Grows whenever programs are dropped.
  int64_t generation = 0;
  /// Whether the layers have had their chance to build before training.
  bool rehearsed = false;
  ClassWeights class_weights;
  ShuffleState shuffle;
  History history;
};

}  // namespace cornu
