#include <cornu/trainer/loop/evaluation.h>

namespace cornu {

Logs in_result_order(const Trainer& model, const Logs& logs) {
  return logs.select(TrainerState::in_metric_order(model, *TrainerState::of(model).compiled, logs.names()));
}

Logs noted_as_evaluated(const Trainer& model, const Logs& logs) {
  Logs ordered = in_result_order(model, logs);
  TrainerState::of(model).compiled->evaluated_names = ordered.names();
  return ordered;
}

Logs Evaluation::run(int verbose) {
  ProgressBar progress(verbose, steps_in_pass(*feed_, steps_));
  feed_->start(0);
  model_->stop_evaluating = false;
  callbacks_->call(&Callback::on_test_begin);
  model_->reset_metrics();
  const int64_t taken = loop_.run(steps_, progress);
  const Logs& logs = sink_.logs();
  progress.clear();
  callbacks_->call(&Callback::on_test_end, logs);
  progress.finish(taken, logs);
  return noted_as_evaluated(*model_, logs);
}

}  // namespace cornu
