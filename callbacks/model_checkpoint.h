#pragma once

#include <cornu/callbacks/support/frequency.h>
#include <cornu/callbacks/support/monitor.h>

namespace cornu::callbacks {

struct ModelCheckpointOptions {
  CORNU_OPTIONS(CORNU_MONITOR_, (int, verbose, 0, rules::kNonNegative), (bool, save_best_only, false),
                (bool, save_weights_only, false), CORNU_MONITOR_MODE_, (Frequency, save_freq, "epoch"),
                (std::optional<double>, initial_value_threshold, {}, rules::kFinite))
};

/// Saves the model, or its weights, as training goes on. It keeps its best value from one `fit` to the next.
class ModelCheckpoint : public Callback {
 public:
  using Options = ModelCheckpointOptions;
  /// The path ends in ".keras", or in ".weights.h5" with `save_weights_only`. It may hold `epoch`, `batch` (both from
  /// 1) and the names in the logs, with formats: "runs/{epoch:02d}-{val_loss:.2f}.keras". Folders are made as needed.
  explicit ModelCheckpoint(std::string filepath, const Options& options = {});
  static ModelCheckpoint from_config(const Config& config);

  /// With `save_best_only`, the value to beat.
  std::optional<double> best() const { return monitor_.best(); }

  void on_train_begin() override;
  void on_epoch_begin(int64_t epoch) override;
  void on_epoch_end(int64_t epoch, Logs& logs) override;
  CallbackState get_state() const override;
  void set_state(const CallbackState& state) override;

 private:
  void on_train_batch_end(int64_t batch, const Logs& logs) override;
  void save_if_wanted(const Logs& logs, std::optional<int64_t> batch);

  std::string filepath_;
  Options options_;
  Monitor monitor_;
  int64_t epoch_ = 0;
  int64_t batches_in_epoch_ = 0;
  int64_t unsaved_batches_ = 0;
};

}  // namespace cornu::callbacks
