#pragma once

#include <cornu/callbacks/support/event_writer.h>
#include <cornu/callbacks/support/frequency.h>
#include <cornu/core/options.h>
#include <cornu/trainer/callback.h>

namespace cornu::callbacks {

struct TensorBoardOptions {
  CORNU_OPTIONS((std::string, log_dir, "logs"), (int64_t, histogram_freq, 0, rules::kNonNegative),
                (bool, write_steps_per_second, false), (Frequency, update_freq, "epoch"))
};

/// Writes the logs, the learning rate and, every `histogram_freq` epochs, the weights' histograms for TensorBoard, in
/// the folders "train" and "validation" of `log_dir`. With an `update_freq` in batches, it writes their logs too.
class TensorBoard : public Callback {
 public:
  using Options = TensorBoardOptions;
  explicit TensorBoard(const Options& options = {});
  /// It also takes Keras's arguments for graphs, images, profiles and embeddings, at the values that turn those off.
  static TensorBoard from_config(const Config& config);

  void on_train_begin() override;
  void on_epoch_begin(int64_t epoch) override;
  void on_epoch_end(int64_t epoch, Logs& logs) override;
  void on_test_end(const Logs& logs) override;
  CallbackState get_state() const override;
  void set_state(const CallbackState& state) override;

 private:
  /// The start of a stretch of steps whose speed is measured.
  struct Mark {
    int64_t step = 0;
    double seconds = 0;
  };

  void on_train_batch_end(int64_t batch, const Logs& logs) override;
  Mark mark() const;
  double speed_since(const Mark& start) const;

  Options options_;
  EventWriter train_;
  EventWriter validation_;
  int64_t batches_ = 0;
  int64_t batches_before_epoch_ = 0;
  Mark epoch_start_;
  Mark last_update_;
};

}  // namespace cornu::callbacks
