#pragma once

#include <cornu/callbacks/support/monitor.h>

namespace cornu::callbacks {

struct EarlyStoppingOptions {
  CORNU_OPTIONS(CORNU_MONITOR_, (double, min_delta, 0.0, rules::kFinite), (int64_t, patience, 0, rules::kNonNegative),
                (int, verbose, 0, rules::kNonNegative), CORNU_MONITOR_MODE_,
                (std::optional<double>, baseline, {}, rules::kFinite), (bool, restore_best_weights, false),
                (int64_t, start_from_epoch, 0, rules::kNonNegative))
};

/// Stops training once `monitor` has not improved for `patience` epochs. Each `fit` starts afresh.
class EarlyStopping : public Callback {
 public:
  using Options = EarlyStoppingOptions;
  explicit EarlyStopping(const Options& options = {});

  /// The best value of the last `fit`, and the epoch that had it.
  std::optional<double> best() const { return monitor_.best(); }
  int64_t best_epoch() const { return best_epoch_; }
  /// The epoch after which it stopped training, or 0 if it did not.
  int64_t stopped_epoch() const { return stopped_epoch_; }

  void on_train_begin() override;
  void on_epoch_end(int64_t epoch, Logs& logs) override;
  void on_train_end(const Logs& logs) override;
  CallbackState get_state() const override;
  void set_state(const CallbackState& state) override;

 private:
  Options options_;
  Monitor monitor_;
  int64_t wait_ = 0;
  int64_t best_epoch_ = 0;
  int64_t stopped_epoch_ = 0;
  Tensors best_weights_;
};

}  // namespace cornu::callbacks
