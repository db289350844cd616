#pragma once

#include <cornu/core/options.h>
#include <cornu/trainer/callback.h>

#include <functional>

namespace cornu::callbacks {

struct LearningRateSchedulerOptions {
  CORNU_OPTIONS((int, verbose, 0, rules::kNonNegative))
};

/// Sets the learning rate at the start of each epoch, and logs it as "learning_rate".
class LearningRateScheduler : public Callback {
 public:
  using Options = LearningRateSchedulerOptions;
  /// The new rate, from the epoch, which counts from 0, and the present rate.
  using Schedule = std::function<double(int64_t epoch, double rate)>;

  explicit LearningRateScheduler(Schedule schedule, const Options& options = {});
  /// The same for a function of the epoch alone.
  explicit LearningRateScheduler(const std::function<double(int64_t epoch)>& schedule, const Options& options = {});
  /// Here `schedule` is text that gives the rate from certain epochs on: "0:0.1/30:0.01/60:0.001".
  static LearningRateScheduler from_config(const Config& config);

  void on_epoch_begin(int64_t epoch) override;
  void on_epoch_end(int64_t epoch, Logs& logs) override;
  CallbackState get_state() const override;
  void set_state(const CallbackState& state) override;

 private:
  Schedule schedule_;
  Options options_;
};

}  // namespace cornu::callbacks
