#include <cornu/callbacks/backup_and_restore.h>
#include <cornu/core/format.h>
#include <cornu/core/registry.h>

namespace cornu::callbacks {
namespace {

const Registration kBackupAndRestore([] { register_builtin<BackupAndRestore>("keras.callbacks", "BackupAndRestore"); });

}  // namespace

BackupFrequency::BackupFrequency(const Config& config) {
  if (config.kind() != Config::Kind::Bool || config.as_bool()) regular.emplace(config);
}

BackupAndRestore::BackupAndRestore(std::string backup_dir, const Options& options)
    : backup_dir_(std::move(backup_dir)), options_(options) {
  if (backup_dir_.empty()) fail("BackupAndRestore: backup_dir is empty");
}

BackupAndRestore BackupAndRestore::from_config(const Config& config) {
  ConfigReader reader(config);
  auto backup_dir = reader.take<std::string>("backup_dir");
  return BackupAndRestore(std::move(backup_dir), reader.finish<Options>());
}

BackupPolicy BackupAndRestore::backup_policy() const {
  const std::optional<Frequency>& regular = options_.save_freq.regular;
  return {.directory = backup_dir_,
          .every_epoch = regular && regular->by_epoch(),
          .every_steps = regular && !regular->by_epoch() ? std::optional(regular->batches()) : std::nullopt,
          .keep = options_.double_checkpoint ? 2 : 1,
          .remove_at_end = options_.delete_checkpoint};
}

}  // namespace cornu::callbacks
