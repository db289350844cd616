#include <cornu/callbacks/learning_rate_scheduler.h>
#include <cornu/callbacks/support/learning_rate.h>
#include <cornu/callbacks/support/output.h>
#include <cornu/core/format.h>

#include <charconv>
#include <cmath>

namespace cornu::callbacks {
namespace {

constexpr const char* kSchedulerName = "LearningRateScheduler";
const Registration kScheduler([] { register_builtin<LearningRateScheduler>("keras.callbacks", kSchedulerName); });

bool is_rate(double rate) { return rate >= 0 && std::isfinite(static_cast<float>(rate)); }

/// Takes a number off the text, with the character after it, which must be `then` if there is one.
template <class T>
bool take_number(std::string_view& text, T& number, char then) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  text.remove_prefix(static_cast<size_t>(end - text.data()));
  if (error != std::errc() || (!text.empty() && !text.starts_with(then))) return false;
  if (!text.empty()) text.remove_prefix(1);
  return true;
}

LearningRateScheduler::Schedule parse_schedule(const Config& schedule) {
  std::vector<std::pair<int64_t, double>> changes;
  std::string_view text = schedule.is_string() ? std::string_view(schedule.as_string()) : "";
  while (changes.empty() || !text.empty()) {
    const int64_t earliest = changes.empty() ? -1 : changes.back().first;
    auto& [epoch, rate] = changes.emplace_back();
    if (!take_number(text, epoch, ':') || !take_number(text, rate, '/') || epoch <= earliest || !is_rate(rate)) {
      fail(R"(schedule must be rising epochs with their rates, such as "0:0.1/30:0.01", got {})", schedule);
    }
  }
  return [changes](int64_t epoch, double rate) {
    for (const auto& [first_epoch, new_rate] : changes) {
      if (first_epoch <= epoch) rate = new_rate;
    }
    return rate;
  };
}

LearningRateScheduler::Schedule ignoring_rate(const std::function<double(int64_t)>& schedule) {
  if (!schedule) return nullptr;
  return [schedule](int64_t epoch, double /*rate*/) { return schedule(epoch); };
}

}  // namespace

LearningRateScheduler::LearningRateScheduler(Schedule schedule, const Options& options)
    : schedule_(std::move(schedule)), options_(checked(kSchedulerName, options)) {
  if (!schedule_) fail("{}: the schedule is empty", kSchedulerName);
}

LearningRateScheduler::LearningRateScheduler(const std::function<double(int64_t)>& schedule, const Options& options)
    : LearningRateScheduler(ignoring_rate(schedule), options) {}

LearningRateScheduler LearningRateScheduler::from_config(const Config& config) {
  ConfigReader reader(config);
  Schedule schedule = parse_schedule(reader.take<Config>("schedule"));
  return LearningRateScheduler(std::move(schedule), reader.finish<Options>());
}

void LearningRateScheduler::on_epoch_begin(int64_t epoch) {
  Optimizer& optimizer = optimizer_of(model(), kSchedulerName);
  const double rate = schedule_(epoch, rate_of(optimizer));
  if (!is_rate(rate)) {
    fail("{}: the schedule must give a finite rate of 0 or more, got {} for epoch {}", kSchedulerName, rate, epoch);
  }
  optimizer.set_learning_rate(rate);
  if (options_.verbose > 0) say(strformat("Epoch {}: the learning rate is {:.6g}", epoch + 1, rate));
}

void LearningRateScheduler::on_epoch_end(int64_t /*epoch*/, Logs& logs) {
  logs.set(kLearningRateKey, rate_of(optimizer_of(model(), kSchedulerName)));
}

// A run that resumes within an epoch begins it again, and a schedule that builds on the present rate must not count
// twice.
CallbackState LearningRateScheduler::get_state() const { return {rate_of(optimizer_of(model(), kSchedulerName))}; }

void LearningRateScheduler::set_state(const CallbackState& state) {
  optimizer_of(model(), kSchedulerName).set_learning_rate(state.config.as_real());
}

}  // namespace cornu::callbacks
