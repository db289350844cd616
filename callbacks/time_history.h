#pragma once

#include <cornu/callbacks/support/event_writer.h>
#include <cornu/core/options.h>
#include <cornu/trainer/callback.h>

#include <functional>

namespace cornu::callbacks {

struct TimeHistoryOptions {
  CORNU_OPTIONS((int64_t, initial_step, 0, rules::kNonNegative), (std::optional<std::string>, logdir, {}))
};

/// The number of steps that had been taken at a certain time.
struct BatchTimestamp {
  int64_t batch_index = 0;
  double timestamp = 0;

  bool operator==(const BatchTimestamp&) const = default;
};

/// Times training. Every `log_steps` steps it notes the time and reports the speed, to the log and, with `logdir`, to
/// TensorBoard. Times are in seconds, and leave out the wait between a backup and its resumption. Asking for a figure
/// that has not been measured yet is a StateError.
class TimeHistory : public Callback {
 public:
  using Options = TimeHistoryOptions;
  using Clock = std::function<double()>;

  /// `batch_size` is the number of examples in a step. Without a `clock`, times count from 1970.
  TimeHistory(int64_t batch_size, int64_t log_steps, const Options& options = {}, Clock clock = nullptr);
  static TimeHistory from_config(const Config& config);

  int64_t global_batch_size() const { return batch_size_; }
  /// The steps so far, from `initial_step` on.
  int64_t global_steps() const { return record_.steps_before_epoch + record_.steps_in_epoch; }
  /// The start of the first step, then the end of each stretch of `log_steps`.
  const std::vector<BatchTimestamp>& timestamp_log() const { return timestamps_; }
  /// How long each epoch took, with its validation.
  const std::vector<double>& epoch_runtime_log() const { return epoch_seconds_; }

  /// The steps of the finished epochs, over the time that those took.
  double average_steps_per_second() const;
  double average_examples_per_second() const;
  /// The speed from the timestamp at position `warmup` to the last one.
  double get_examples_per_sec(int64_t warmup = 1) const;
  /// From `start_time` to the start of the first step.
  double get_startup_time(double start_time) const { return first_batch_start_time() - start_time; }
  double first_batch_start_time() const;
  double first_batch_end_time() const;
  double train_finish_time() const;

  void on_train_begin() override;
  void on_train_end(const Logs& logs) override;
  void on_epoch_begin(int64_t epoch) override;
  void on_epoch_end(int64_t epoch, Logs& logs) override;
  CallbackState get_state() const override;
  void set_state(const CallbackState& state) override;

 private:
  struct Record {
    CORNU_OPTIONS((int64_t, steps_before_epoch, 0), (int64_t, steps_in_epoch, 0), (int64_t, steps_of_timed_epochs, 0),
                  (int64_t, last_log_step, 0), (double, epoch_start, 0), (std::optional<double>, stretch_start, {}),
                  (std::optional<double>, first_batch_end, {}), (std::optional<double>, train_finish, {}))
  };

  void on_train_batch_begin(int64_t batch) override;
  void on_train_batch_end(int64_t batch, const Logs& logs) override;
  double now() const { return clock_() - seconds_down_; }

  int64_t batch_size_;
  int64_t log_steps_;
  Clock clock_;
  double seconds_down_ = 0;
  Record record_;
  std::vector<BatchTimestamp> timestamps_;
  std::vector<double> epoch_seconds_;
  std::optional<EventWriter> writer_;
};

}  // namespace cornu::callbacks
