#pragma once
// Writing the backups of one call of `fit`, and resuming from one.

#include <cornu/trainer/checkpoint/backup_keeper.h>
#include <cornu/trainer/checkpoint/folder.h>
#include <cornu/trainer/checkpoint/model_state.h>
#include <cornu/trainer/loop/callback_list.h>
#include <cornu/trainer/loop/passes.h>
#include <cornu/trainer/state.h>

namespace cornu::checkpoint {

/// How far a run has come.
struct Progress {
  /// The epoch that is under way, or else the next.
  int64_t epoch = 0;
  /// Whether that epoch has begun. The next three are about it.
  bool within_epoch = false;
  int64_t step = 0;
  double seconds = 0;
  /// Those of its last step.
  Logs logs = {};
  /// Whether `stop_training` has ended the run.
  bool stopped = false;
};

/// The parts of a call of `fit`, which outlive whatever is given this.
struct Run {
  Trainer& model;
  Step step;
  Feed& feed;
  Passes& passes;
  const CallbackList& callbacks;
  const FitOptions& options;
};

/// A backup that is known to fit the run.
class Resumption {
 public:
  /// Builds what the model makes in its first step, makes every check, and takes the data to its place. The model
  /// must have the record's shuffle state, which a source may read. No value in it changes.
  Resumption(const Run& run, const Record& record);

  const Progress& progress() const { return progress_; }
  /// Restores the callbacks and then the model, with its history.
  void apply() const;

 private:
  void match_callbacks(const Config& saved, const Record& record);

  const Run* run_;
  Progress progress_;
  History history_;
  std::optional<ModelRestore> model_;
  Assignments metrics_;
  Config trainable_;
  std::vector<std::pair<Ref<Callback>, CallbackState>> callbacks_;
};

/// The backup folder of a run, locked while this lives.
class Backups {
 public:
  /// Those that a callback of the run asks for, or null.
  static std::unique_ptr<Backups> of(const Run& run);
  Backups(const Run& run, BackupPolicy policy);

  const BackupPolicy& policy() const { return policy_; }
  /// Whether the policy wants a backup after an epoch that is not the last.
  bool due_after_epoch() const;
  /// The latest whole backup, if the folder has any. The model gets its shuffle state, even if it does not fit.
  std::optional<Resumption> find() const;
  void save(const Progress& progress);
  /// Removes the backups, if the policy says so.
  void finish();

 private:
  const Run* run_;
  BackupPolicy policy_;
  Folder folder_;
  Config initial_identity_;
  bool warned_ = false;
};

}  // namespace cornu::checkpoint
