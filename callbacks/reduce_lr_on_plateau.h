#pragma once

#include <cornu/callbacks/support/monitor.h>

namespace cornu::callbacks {

struct ReduceLROnPlateauOptions {
  CORNU_OPTIONS(CORNU_MONITOR_, (double, factor, 0.1, rules::kBelowOne), (int64_t, patience, 10, rules::kNonNegative),
                (int, verbose, 0, rules::kNonNegative), CORNU_MONITOR_MODE_, (double, min_delta, 1e-4, rules::kFinite),
                (int64_t, cooldown, 0, rules::kNonNegative), (double, min_lr, 0.0, rules::kNonNegative))
};

/// Multiplies the learning rate by `factor` once `monitor` has not improved for `patience` epochs. It logs the rate
/// that each epoch ran with as "learning_rate".
class ReduceLROnPlateau : public Callback {
 public:
  using Options = ReduceLROnPlateauOptions;
  explicit ReduceLROnPlateau(const Options& options = {});

  void on_train_begin() override;
  void on_epoch_end(int64_t epoch, Logs& logs) override;
  CallbackState get_state() const override;
  void set_state(const CallbackState& state) override;

 private:
  Options options_;
  Monitor monitor_;
  int64_t wait_ = 0;
  int64_t cooldown_left_ = 0;
};

}  // namespace cornu::callbacks
