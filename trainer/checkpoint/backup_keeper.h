#pragma once
// For Cornu's own code.

#include <cornu/trainer/callback.h>

namespace cornu {

/// Where and when `fit` writes backups. It also writes one when it is interrupted, and after its last epoch.
struct BackupPolicy {
  std::string directory;
  bool every_epoch = true;
  /// After each execution that reaches a multiple of so many steps, and after each epoch if a callback has state.
  std::optional<int64_t> every_steps = std::nullopt;
  /// How many of the newest backups are kept.
  int64_t keep = 2;
  /// Whether the backups are removed once every callback has had `on_train_end`.
  bool remove_at_end = true;
};

/// A callback that has `fit` resume from a backup and write new ones: see `callbacks::BackupAndRestore`. The loop does
/// that itself, between the rounds of hooks, so this one's place among the callbacks does not matter.
class BackupKeeper : public Callback {
 public:
  virtual BackupPolicy backup_policy() const = 0;
};

}  // namespace cornu
