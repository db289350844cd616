#include <cornu/callbacks/support/output.h>
#include <cornu/callbacks/time_history.h>
#include <cornu/core/format.h>
#include <cornu/core/registry.h>
#include <cornu/trainer/loop/progress_bar.h>

#include <numeric>

namespace cornu::callbacks {
namespace {

const Registration kTimeHistory([] { register_builtin<TimeHistory>("cornu.callbacks", "TimeHistory"); });

/// Starts from the calendar's time, but does not follow when that is set.
TimeHistory::Clock steady_calendar() {
  const std::chrono::duration<double> start = std::chrono::system_clock::now().time_since_epoch();
  return [start, watch = Stopwatch()] { return start.count() + watch.seconds(); };
}

double measured(std::optional<double> time, std::string_view missing) {
  if (!time) fail<StateError>("TimeHistory: {} yet", missing);
  return *time;
}

}  // namespace

TimeHistory::TimeHistory(int64_t batch_size, int64_t log_steps, const Options& options, Clock clock)
    : batch_size_(checked("TimeHistory", "batch_size", batch_size, rules::kPositive)),
      log_steps_(checked("TimeHistory", "log_steps", log_steps, rules::kPositive)),
      clock_(clock ? std::move(clock) : steady_calendar()) {
  record_.steps_before_epoch = record_.last_log_step = checked("TimeHistory", options).initial_step;
  if (options.logdir && !options.logdir->empty()) writer_.emplace(*options.logdir);
}

TimeHistory TimeHistory::from_config(const Config& config) {
  ConfigReader reader(config);
  const auto batch_size = reader.take<int64_t>("batch_size");
  const auto log_steps = reader.take<int64_t>("log_steps");
  return {batch_size, log_steps, reader.finish<Options>()};
}

double TimeHistory::average_steps_per_second() const {
  if (epoch_seconds_.empty()) fail<StateError>("TimeHistory: no epoch has ended yet");
  return static_cast<double>(record_.steps_of_timed_epochs) /
         std::accumulate(epoch_seconds_.begin(), epoch_seconds_.end(), 0.0);
}

double TimeHistory::average_examples_per_second() const {
  return average_steps_per_second() * static_cast<double>(batch_size_);
}

double TimeHistory::get_examples_per_sec(int64_t warmup) const {
  check_argument("TimeHistory", "warmup", warmup, rules::kNonNegative);
  if (warmup >= std::ssize(timestamps_) - 1) {
    fail<StateError>("TimeHistory: a warmup of {} leaves nothing to measure in {} timestamps", warmup,
                     timestamps_.size());
  }
  const BatchTimestamp& first = timestamps_[static_cast<size_t>(warmup)];
  const BatchTimestamp& last = timestamps_.back();
  return static_cast<double>(batch_size_) * static_cast<double>(last.batch_index - first.batch_index) /
         (last.timestamp - first.timestamp);
}

double TimeHistory::first_batch_start_time() const {
  if (timestamps_.empty()) fail<StateError>("TimeHistory: no step has begun yet");
  return timestamps_.front().timestamp;
}

double TimeHistory::first_batch_end_time() const { return measured(record_.first_batch_end, "no step has ended"); }

double TimeHistory::train_finish_time() const { return measured(record_.train_finish, "training has not ended"); }

void TimeHistory::on_train_begin() {
  // The steps of an epoch that an exception cut short were taken, though that epoch has no time.
  record_.steps_before_epoch += std::exchange(record_.steps_in_epoch, 0);
  // The time between two calls of `fit` is no part of a stretch.
  record_.last_log_step = global_steps();
  record_.stretch_start.reset();
  if (writer_ && !params().resumed) writer_->create();
}

void TimeHistory::on_train_end(const Logs& /*logs*/) { record_.train_finish = now(); }

void TimeHistory::on_epoch_begin(int64_t /*epoch*/) { record_.epoch_start = now(); }

void TimeHistory::on_epoch_end(int64_t /*epoch*/, Logs& /*logs*/) {
  epoch_seconds_.push_back(now() - record_.epoch_start);
  record_.steps_of_timed_epochs += record_.steps_in_epoch;
  record_.steps_before_epoch += std::exchange(record_.steps_in_epoch, 0);
}

void TimeHistory::on_train_batch_begin(int64_t /*batch*/) {
  if (record_.stretch_start) return;
  const double time = now();
  record_.stretch_start = time;
  if (timestamps_.empty()) timestamps_.push_back({global_steps(), time});
}

void TimeHistory::on_train_batch_end(int64_t batch, const Logs& /*logs*/) {
  if (!record_.first_batch_end) record_.first_batch_end = now();
  record_.steps_in_epoch = batch + 1;
  const int64_t step = global_steps();
  if (step - record_.last_log_step < log_steps_) return;

  const double time = now();
  const double seconds = time - measured(std::exchange(record_.stretch_start, std::nullopt), "no step has begun");
  const int64_t first_step = std::exchange(record_.last_log_step, step);
  const double steps_per_second = static_cast<double>(step - first_step) / seconds;
  const double examples_per_second = steps_per_second * static_cast<double>(batch_size_);
  timestamps_.push_back({step, time});
  say(strformat("TimeHistory: steps {} to {} took {:.2f} s, {:.2f} examples a second", first_step, step, seconds,
                examples_per_second));
  if (!writer_) return;
  writer_->scalar("steps_per_second", steps_per_second, step);
  writer_->scalar("examples_per_second", examples_per_second, step);
  writer_->flush(false);
}

CallbackState TimeHistory::get_state() const {
  std::vector<int64_t> steps;
  std::vector<double> times;
  for (const auto& [step, time] : timestamps_) {
    steps.push_back(step);
    times.push_back(time);
  }
  return {
      Config::dict(
          {{"now", now()}, {"record", write_options(record_)}, {"events", writer_ ? writer_->position() : Config()}}),
      {Tensor(steps, {std::ssize(steps)}), Tensor(times, {std::ssize(times)}),
       Tensor(epoch_seconds_, {std::ssize(epoch_seconds_)})}};
}

void TimeHistory::set_state(const CallbackState& state) {
  if (state.tensors.size() != 3 || state.tensors[0].shape() != state.tensors[1].shape()) {
    fail("TimeHistory: the saved state is not one of its own");
  }
  record_ = ConfigReader(state.config["record"]).finish<Record>();
  seconds_down_ = clock_() - state.config["now"].as_real();
  const std::vector<int64_t> steps = state.tensors[0].to_vector<int64_t>();
  const std::vector<double> times = state.tensors[1].to_vector<double>();
  timestamps_.clear();
  for (size_t i = 0; i < steps.size(); ++i) timestamps_.push_back({steps[i], times[i]});
  epoch_seconds_ = state.tensors[2].to_vector<double>();
  if (const Config& events = state.config["events"]; writer_ && !events.is_null()) writer_->rewind(events);
}

}  // namespace cornu::callbacks
