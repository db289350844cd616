#include <cornu/core/backend.h>
#include <cornu/core/distribution/group.h>
#include <cornu/core/format.h>
#include <cornu/core/log.h>
#include <cornu/trainer/loop/accord.h>
#include <cornu/trainer/loop/step_loop.h>

#include <algorithm>
#include <cstring>
#include <limits>

namespace cornu {
namespace {

/// Merged executions aim to last this long: the progress bar moves, and a stop from outside is soon seen.
constexpr double kMergedSeconds = 0.05;
constexpr double kMergedGrowth = 16;

Phase phase_of(Step step) {
  if (step == Step::Predict) return Phase::Predict;
  return step == Step::Test ? Phase::Test : Phase::Train;
}

std::string_view step_name(Phase phase) {
  if (phase == Phase::Predict) return "predict_step";
  return phase == Phase::Test ? "test_step" : "train_step";
}

StopFlag& stop_flag(Trainer& model, Phase phase) {
  if (phase == Phase::Predict) return model.stop_predicting;
  return phase == Phase::Test ? model.stop_evaluating : model.stop_training;
}

}  // namespace

StepLoop::StepLoop(Trainer& model, Step step, Feed& feed, Sink& sink, const CallbackList& callbacks)
    : model_(&model),
      state_(&TrainerState::of(model)),
      step_(step),
      feed_(&feed),
      sink_(&sink),
      callbacks_(&callbacks) {}

int64_t StepLoop::run(std::optional<int64_t> limit, ProgressBar& progress, const Stretch& stretch) {
  const Phase phase = phase_of(step_);
  StopFlag& stop = stop_flag(*model_, phase);
  agree_on_steps(step_name(phase), *feed_, limit, state_->steps_per_execution);
  const int64_t most = limit.value_or(std::numeric_limits<int64_t>::max());
  int64_t taken = stretch.from;
  while (true) {
    const bool begin_hook = callbacks_->wants_batch_begin(phase);
    const bool end_hook = callbacks_->wants_batch_end(phase);
    const Pace pace = agree_on_pace(stop, stretch.interruptible ? &model_->interrupt_training : nullptr,
                                    begin_hook || end_hook, merged_);
    if (taken >= stretch.until || (pace.stop ? taken > stretch.from : pace.interrupt)) return taken;
    if (progress.due() && taken > stretch.from) progress.update(taken, sink_->logs());
    if (taken >= most || agree_on_end(*feed_)) break;
    const int64_t left = most - taken;
    const int64_t execution = std::min(state_->steps_per_execution, left);
    if (pace.has_hooks || pace.stop) {
      if (begin_hook) callbacks_->batch_begin(phase, taken);
      taken += execute(execution);
      if (end_hook) sink_->report(*callbacks_, phase, taken - 1);
    } else {
      const Stopwatch watch;
      const int64_t count = std::min(pace.merged, ((stretch.until - taken - 1) / execution) + 1);
      const int64_t steps = execute(count > left / execution ? left : count * execution);
      const double growth = std::min(kMergedSeconds / watch.seconds(), kMergedGrowth);
      const auto paced = static_cast<int64_t>(growth * static_cast<double>(steps) / static_cast<double>(execution));
      // One that the end of the pass or the stretch cut short says nothing against the present size.
      merged_ = std::max(paced, growth >= 1 ? merged_ : 1);
      taken += steps;
    }
  }
  if (const int64_t expected = limit.value_or(feed_->size().value_or(0)); taken < expected) {
    progress.clear();
    write_log(LogLevel::Warning,
              strformat("the data ran out after {} of {} steps. Ask for fewer steps, or use a source that repeats.",
                        taken, expected));
  }
  return taken;
}

int64_t StepLoop::execute(int64_t steps) {
  const Mode mode = model_->mode();
  int64_t taken = 0;
  try {
    while (taken < steps && (taken == 0 ? !feed_->ended() : !agree_on_end(*feed_))) {
      const Chunk chunk = feed_->next(steps - taken);
      if (mode == Mode::Eager) {
        run_eagerly(chunk);
      } else {
        run_compiled(mode, chunk);
      }
      taken += chunk.batches.steps;
    }
  } catch (...) {
    wait();  // A step that is still queued came first, and so does its failure.
    throw;
  }
  wait();
  return taken;
}

void StepLoop::wait() {
  if (queue_) queue_->wait();
}

void StepLoop::run_compiled(Mode mode, Chunk chunk) {
  // A hook may have changed the mode, frozen a layer or compiled the model again.
  if (!program_ || layout_ != chunk.layout || generation_ != state_->generation || program_->mode() != mode ||
      !program_->is_current()) {
    wait();
    program_ = state_->program(*model_, step_, mode, *chunk.specs);
    layout_ = chunk.layout;
    generation_ = state_->generation;
    sink_->expect(program_->outputs());
    if (const Device* device = current_backend().device(); device != device_) {
      queue_ = device != nullptr ? device->make_queue() : nullptr;
      device_ = device;
    }
  }
  if (queue_ && !sink_->has_room(chunk.batches.steps)) wait();
  chunk.batches.append_outputs = sink_->appends();
  program_->run(chunk.data, chunk.batches, sink_->place(chunk.batches.steps), queue_.get());
}

void StepLoop::run_eagerly(const Chunk& chunk) {
  if (state_->threads) {
    fail<StateError>("eager ops use the process's thread count, so a model with set_threads() needs graph or jit mode");
  }
  if (distribution::current_group() != nullptr) {
    fail<StateError>("only a compiled step can be divided among ranks, so a data-parallel run needs graph or jit mode");
  }
  program_.reset();
  for (int64_t i = 0; i < chunk.batches.steps; ++i) {
    Transaction transaction;
    const TensorTree outputs = state_->run_step(*model_, step_, chunk.batch(i));
    sink_->expect(specs_of(outputs));
    outputs.for_each([place = sink_->place(1).begin()](const Tensor& output) mutable {
      if (place->size() > 0) std::memcpy(place->data(), output.buffer().data(), place->size());
      ++place;
    });
    transaction.commit();
  }
}

}  // namespace cornu
