#pragma once

#include <cornu/callbacks/support/frequency.h>
#include <cornu/core/options.h>
#include <cornu/trainer/checkpoint/backup_keeper.h>

namespace cornu::callbacks {

/// A Frequency, or `false` for no regular backups.
struct BackupFrequency {
  BackupFrequency(const char* name) : BackupFrequency(Config(name)) {}
  template <std::integral I>
  BackupFrequency(I batches) : BackupFrequency(Config(batches)) {}
  explicit BackupFrequency(const Config& config);

  std::optional<Frequency> regular;
};

}  // namespace cornu::callbacks

template <>
struct cornu::ConfigTraits<cornu::callbacks::BackupFrequency> {
  static Config write(const callbacks::BackupFrequency& value) {
    return value.regular ? write_config(*value.regular) : Config(false);
  }
  static callbacks::BackupFrequency read(const Config& config) { return callbacks::BackupFrequency(config); }
};

namespace cornu::callbacks {

/// `double_checkpoint` keeps the backup before the latest too, to fall back on; Keras has it off by default.
/// `delete_checkpoint` removes the backups when the run is over.
struct BackupAndRestoreOptions {
  CORNU_OPTIONS((BackupFrequency, save_freq, "epoch"), (bool, double_checkpoint, true), (bool, delete_checkpoint, true))
};

/// Lets a run survive being killed. The same call of `fit`, made again, goes on from the latest backup and ends with
/// the bits that it would have had. A backup is also written when `fit` is interrupted, and after its last epoch.
class BackupAndRestore : public BackupKeeper {
 public:
  using Options = BackupAndRestoreOptions;
  /// The folder is made as needed, and serves one run at a time.
  explicit BackupAndRestore(std::string backup_dir, const Options& options = {});
  static BackupAndRestore from_config(const Config& config);

  BackupPolicy backup_policy() const override;

 private:
  std::string backup_dir_;
  Options options_;
};

}  // namespace cornu::callbacks
