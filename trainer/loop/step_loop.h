#pragma once

#include <cornu/trainer/loop/feed.h>
#include <cornu/trainer/loop/progress_bar.h>
#include <cornu/trainer/loop/sink.h>
#include <cornu/trainer/state.h>

namespace cornu {

/// Runs a model's step on a feed's batches, with the batch hooks between. Once warm it allocates nothing.
/// All that it is given must outlive it.
class StepLoop {
 public:
  StepLoop(Trainer& model, Step step, Feed& feed, Sink& sink, const CallbackList& callbacks);

  /// Runs until it has taken `limit` steps, the pass ends or the model is told to stop, and returns the steps taken.
  int64_t run(std::optional<int64_t> limit, ProgressBar& progress, bool interruptible = false);

 private:
  int64_t execute(int64_t steps);
  void run_compiled(Mode mode, Chunk chunk);
  void run_eagerly(const Chunk& chunk);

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

  /// How many executions are run as one while no hook comes between them.
  int64_t merged_ = 1;
};

}  // namespace cornu
