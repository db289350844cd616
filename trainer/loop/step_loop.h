#pragma once

#include <cornu/core/device.h>
#include <cornu/trainer/loop/feed.h>
#include <cornu/trainer/loop/progress_bar.h>
#include <cornu/trainer/loop/sink.h>
#include <cornu/trainer/state.h>

#include <limits>

namespace cornu {

/// A part of an epoch.
struct Stretch {
  /// The steps that were taken before it.
  int64_t from = 0;
  /// It ends with the execution that reaches this many.
  int64_t until = std::numeric_limits<int64_t>::max();
  /// Whether `interrupt_training` ends it too.
  bool interruptible = false;
};

/// Runs a model's step on a feed's batches, with the batch hooks between. Once warm it allocates nothing.
/// All that it is given must outlive it.
class StepLoop {
 public:
  StepLoop(Trainer& model, Step step, Feed& feed, Sink& sink, const CallbackList& callbacks);

  /// Runs until `limit` steps have been taken, the pass or the stretch ends, or the model is told to stop. Returns the
  /// steps taken by then.
  int64_t run(std::optional<int64_t> limit, ProgressBar& progress, const Stretch& stretch = {});

 private:
  int64_t execute(int64_t steps);
  void run_compiled(Mode mode, Chunk chunk);
  void run_eagerly(const Chunk& chunk);
  void wait();

  Trainer* model_;
  TrainerState* state_;
  Step step_;
  Feed* feed_;
  Sink* sink_;
  const CallbackList* callbacks_;

  // The program, and what it was found for.
  std::shared_ptr<const Program> program_;
  int64_t layout_ = 0;
  int64_t generation_ = 0;
  /// On a device, the steps of an execution run while the host fetches the next batches. Between executions it is
  /// empty.
  const Device* device_ = nullptr;
  std::unique_ptr<RunQueue> queue_;

  /// How many executions are run as one while no hook comes between them.
  int64_t merged_ = 1;
};

}  // namespace cornu
