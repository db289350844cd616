#pragma once

#include <cornu/trainer/loop/step_loop.h>

namespace cornu {

/// The logs of a step in the order in which `evaluate` gives them.
Logs in_result_order(const Trainer& model, const Logs& logs);
/// The same, and `metrics_names` gives their names from now on.
Logs noted_as_evaluated(const Trainer& model, const Logs& logs);

/// Passes of the test step over one feed, for `evaluate` or for validation.
class Evaluation {
 public:
  Evaluation(Trainer& model, Feed& feed, std::optional<int64_t> steps, const CallbackList& callbacks)
      : model_(&model),
        feed_(&feed),
        steps_(steps),
        callbacks_(&callbacks),
        loop_(model, Step::Test, feed, sink_, callbacks) {}

  Logs run(int verbose);

 private:
  Trainer* model_;
  Feed* feed_;
  std::optional<int64_t> steps_;
  const CallbackList* callbacks_;
  StepLogs sink_;
  StepLoop loop_;
};

}  // namespace cornu
