#pragma once

#include <cornu/core/options.h>

#include <memory>

namespace cornu {

class Trainer;

namespace checkpoint {
class Folder;
}

struct CheckpointManagerOptions {
  /// How many of the newest checkpoints are kept. With `std::nullopt`, all are.
  CORNU_OPTIONS((std::optional<int64_t>, max_to_keep, 5, rules::kPositive))
};

/// A folder of checkpoints, numbered by step. Each holds a model's weights, its optimizer's state, its shuffle state
/// and every generator. Any number of managers may read a folder, but only one may write to it; copies count as one.
class CheckpointManager {
 public:
  using Options = CheckpointManagerOptions;

  explicit CheckpointManager(std::string directory, const Options& options = {});

  /// Writes a checkpoint atomically, prunes the oldest, and returns its path. The step is by default the optimizer's
  /// count. Checkpoints of later steps are renamed to end in ".old", so that this one is the latest.
  std::string save(const Trainer& model, std::optional<int64_t> step = std::nullopt) const;
  /// Restores the latest whole checkpoint into a built model and returns its step, or nothing if the folder has no
  /// checkpoint. A damaged one is passed over with a warning. An error leaves the model as it was.
  std::optional<int64_t> restore_latest(Trainer& model) const;
  /// The same for the checkpoint of one step, which must be whole.
  void restore(Trainer& model, int64_t step) const;

  /// Makes the folder and locks it until the last copy of this manager ends, as the first `save` would.
  void claim() const;

  const std::string& directory() const;
  const Options& options() const { return options_; }
  /// The steps that have a checkpoint, in ascending order.
  Ints steps() const;
  /// The file of a step's checkpoint: "DIRECTORY/step-120.ckpt".
  std::string path(int64_t step) const;

 private:
  Options options_;
  std::shared_ptr<checkpoint::Folder> folder_;
};

}  // namespace cornu
