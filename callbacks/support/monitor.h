#pragma once
// For Cornu's own code.

#include <cornu/core/options.h>
#include <cornu/layers/metric.h>
#include <cornu/trainer/callback.h>

/// The fields that name a watched value and say which way is better, for CORNU_OPTIONS.
#define CORNU_MONITOR_ (std::string, monitor, "val_loss")
#define CORNU_MONITOR_MODE_ (std::string, mode, "auto", ::cornu::rules::one_of(R"("auto", "min" or "max")"))

namespace cornu::callbacks {

/// Watches one value of the logs, and knows the best that it has been. NaN is never the best.
class Monitor {
 public:
  /// `owner` names the callback in messages. A value must gain more than the size of `min_delta` to count as better.
  Monitor(std::string owner, std::string name, std::string mode, double min_delta = 0);

  /// Readies it for a `fit`, perhaps of another model. The best value stays.
  void begin();
  /// The value in these logs. The first time in a `fit` that they lack it, there is a warning. In mode "auto", a value
  /// whose direction the model's metrics don't give is an error.
  std::optional<double> read(const Trainer& model, const Logs& logs);
  /// Whether a value that was read is better than `other`. Any number is better than none.
  bool beats(double value, std::optional<double> other) const;
  /// Makes the value the best if it is better than that, and says whether it was.
  bool offer(double value);

  std::optional<double> best() const { return best_; }
  void set_best(std::optional<double> value) { best_ = value; }

 private:
  std::string owner_;
  std::string name_;
  std::string mode_;
  double min_delta_;
  Metric::Direction direction_ = Metric::Direction::Unknown;
  std::optional<double> best_;
  bool warned_ = false;
};

}  // namespace cornu::callbacks
