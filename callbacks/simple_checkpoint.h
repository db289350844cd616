#pragma once

#include <cornu/trainer/callback.h>
#include <cornu/trainer/checkpoint/manager.h>

namespace cornu::callbacks {

/// Has a manager save the model after each epoch, under the optimizer's step count. It restores nothing itself.
class SimpleCheckpoint : public Callback {
 public:
  explicit SimpleCheckpoint(CheckpointManager checkpoint_manager) : manager_(std::move(checkpoint_manager)) {}
  /// From the manager's arguments: `directory` and `max_to_keep`.
  static SimpleCheckpoint from_config(const Config& config);

  const CheckpointManager& checkpoint_manager() const { return manager_; }

  void on_train_begin() override;
  void on_epoch_end(int64_t epoch, Logs& logs) override;

 private:
  CheckpointManager manager_;
};

}  // namespace cornu::callbacks
