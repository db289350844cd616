#include <cornu/core/format.h>
#include <cornu/core/log.h>
#include <cornu/trainer/checkpoint/backup.h>
#include <cornu/trainer/loop/accord.h>
#include <cornu/trainer/loop/evaluation.h>
#include <cornu/trainer/loop/training.h>

#include <algorithm>

namespace cornu {
namespace {

bool validates_after(int64_t epoch, const ValidationFreq& frequency) {
  if (frequency.every) return (epoch + 1) % *frequency.every == 0;
  return std::ranges::find(frequency.epochs, epoch + 1) != frequency.epochs.end();
}

/// Both logs in one, sorted by name as Keras has them.
Logs with_validation(Logs logs, const Logs& validation) {
  for (size_t i = 0; i < validation.size(); ++i) logs.set("val_" + validation.names()[i], validation.values(i));
  std::vector<std::string> names = logs.names();
  std::ranges::sort(names);
  return logs.select(names);
}

/// One call of `fit`.
class Fitting {
 public:
  Fitting(Trainer& model, Feed& feed, Feed* validation, const FitOptions& options)
      : model_(model),
        options_(options),
        history_(TrainerState::of(model).history),
        steps_(steps_in_pass(feed, options.steps_per_epoch)),
        callbacks_(options.callbacks, model, {options.verbose, options.epochs, steps_}),
        passes_(feed, TrainerState::of(model).shuffle, options),
        run_{model, TrainerState::of(model).prepare_training(options.class_weight), feed, passes_, callbacks_, options},
        loop_(model, run_.step, feed, sink_, callbacks_),
        backups_(checkpoint::Backups::of(run_)),
        at_{.epoch = options.initial_epoch} {
    if (validation != nullptr) validation_.emplace(model, *validation, options.validation_steps, callbacks_);
  }
  ~Fitting() { model_.interrupt_training = false; }
  Fitting(const Fitting&) = delete;
  Fitting& operator=(const Fitting&) = delete;

  History run() {
    begin();
    while (!is_over()) {
      if (pace().interrupt || !run_epoch()) return interrupt();
      if (backups_ && (is_over() || backups_->due_after_epoch())) back_up();
    }
    if (model_.optimizer() && history_.steps > 0) {
      model_.optimizer()->finalize_variable_values(model_.as_layer().trainable_variables());
    }
    const Logs logs = history_.logs.empty() ? Logs() : history_.logs.back();
    callbacks_.call(&Callback::on_train_end, logs);
    if (backups_) backups_->finish();
    return history_;
  }

 private:
  Pace pace() const { return agree_on_pace(model_.stop_training, &model_.interrupt_training); }
  bool is_over() const { return at_.stopped || at_.epoch >= options_.epochs; }

  /// Calls `on_train_begin`, and restores the latest backup if there is one.
  void begin_or_restore() {
    if (backups_) resumption_ = backups_->find();
    history_ = {};
    model_.stop_training = false;
    callbacks_.call(&Callback::on_train_begin);
    if (resumption_) resumption_->apply();
  }

  void begin() {
    const ShuffleState shuffle = model_.shuffle_state();
    try {
      begin_or_restore();
    } catch (...) {
      model_.set_shuffle_state(shuffle);
      throw;
    }
    if (!resumption_) {
      passes_.begin_run();
      return;
    }
    at_ = resumption_->progress();
    backed_up_ = true;
    if (at_.stopped) model_.stop_training = true;
    if (!at_.within_epoch) resumption_.reset();
    if (options_.verbose > 0) {
      write_log(LogLevel::Progress, is_over()
                                        ? strformat("Restored a run that ended with epoch {}\n", at_.epoch)
                                        : strformat("Resuming at step {} of epoch {}\n", at_.step + 1, at_.epoch + 1));
    }
  }

  void begin_epoch() {
    if (options_.verbose > 0 && options_.epochs > 1) {
      write_log(LogLevel::Progress, strformat("Epoch {}/{}\n", at_.epoch + 1, options_.epochs));
    }
    model_.reset_metrics();
    const bool stop = model_.stop_training;
    callbacks_.call(&Callback::on_epoch_begin, at_.epoch);
    if (resumption_) {
      // The hooks have now begun this epoch twice, and the backup has what the first time did.
      resumption_->apply();
      resumption_.reset();
      model_.stop_training = stop;
    } else {
      passes_.begin_epoch();
      at_.within_epoch = true;
      backed_up_ = false;
    }
  }

  /// The count of this epoch's steps at which the next backup is due.
  int64_t next_backup() const {
    const std::optional<int64_t> period = backups_ ? backups_->policy().every_steps : std::nullopt;
    const int64_t never = Stretch().until;
    return period ? at_.step + std::min(*period - ((history_.steps + at_.step) % *period), never - at_.step) : never;
  }

  /// Takes the steps that the epoch has left. Returns false if it was interrupted.
  bool run_steps(ProgressBar& progress, FunctionRef<double()> seconds) {
    while (true) {
      const Stretch stretch{.from = at_.step, .until = next_backup(), .interruptible = true};
      at_.step = loop_.run(options_.steps_per_epoch, progress, stretch);
      at_.seconds = seconds();
      if (at_.step > stretch.from) {
        at_.logs = sink_.logs();
        backed_up_ = false;
      }
      if (const Pace now = pace(); now.stop || now.interrupt) return now.stop;
      if (at_.step < stretch.until) return true;
      back_up();
    }
  }

  /// Returns false if it was interrupted.
  bool run_epoch() {
    const auto seconds = [watch = Stopwatch(), before = at_.seconds] { return before + watch.seconds(); };
    begin_epoch();
    ProgressBar progress(options_.verbose, steps_);
    progress.start_from(at_.step);
    if (!run_steps(progress, seconds)) return false;
    passes_.end_epoch();
    history_.steps += at_.step;
    Logs logs = at_.logs;
    if (validation_ && validates_after(at_.epoch, options_.validation_freq)) {
      logs = with_validation(logs, validation_->run(0));
    }
    const double duration = seconds();
    progress.clear();
    callbacks_.call(&Callback::on_epoch_end, std::as_const(at_.epoch), logs);
    history_.epoch.push_back(at_.epoch);
    history_.logs.push_back(logs);
    history_.epoch_seconds.push_back(duration);
    progress.finish(at_.step, logs);
    at_ = {.epoch = at_.epoch + 1, .stopped = pace().stop};
    backed_up_ = false;
    return true;
  }

  void back_up() {
    if (backups_ && !std::exchange(backed_up_, true)) backups_->save(at_);
  }

  History interrupt() {
    back_up();
    history_.steps += at_.step;
    history_.interrupted = true;
    callbacks_.call(&Callback::on_train_interrupted);
    return history_;
  }

  Trainer& model_;
  const FitOptions& options_;
  History& history_;
  std::optional<int64_t> steps_;
  CallbackList callbacks_;
  Passes passes_;
  checkpoint::Run run_;
  StepLogs sink_;
  StepLoop loop_;
  std::optional<Evaluation> validation_;
  std::unique_ptr<checkpoint::Backups> backups_;
  /// Held only until the run is under way, since it has a copy of every variable.
  std::optional<checkpoint::Resumption> resumption_;
  checkpoint::Progress at_;
  /// Whether the latest backup is of the run as it stands.
  bool backed_up_ = false;
};

}  // namespace

History run_training(Trainer& model, Feed& feed, Feed* validation, const FitOptions& options) {
  return Fitting(model, feed, validation, options).run();
}

}  // namespace cornu
