#pragma once

#include <cornu/trainer/loop/feed.h>
#include <cornu/trainer/trainer.h>

namespace cornu {

/// Where the training data stands.
struct DataPosition {
  /// As in ShuffleState.
  int64_t first_pass = 0;
  /// The last pass that was begun, and the batches taken from it.
  int64_t pass = 0;
  int64_t batches = 0;
  /// The feed's, for the last of those batches.
  std::optional<uint32_t> fingerprint = std::nullopt;
};

/// Keeps the training feed where each epoch should find it.
class Passes {
 public:
  Passes(Feed& feed, ShuffleState& state, const FitOptions& options)
      : feed_(&feed), state_(&state), options_(&options) {}

  /// Begins a run at `initial_epoch`, as the shuffle state says.
  void begin_run();
  void begin_epoch();
  void end_epoch() const;

  /// An epoch must have been begun.
  DataPosition position() const;
  /// In place of `begin_run`: the first goes to the start of a position's pass, and the second on from there.
  void reopen(const DataPosition& position);
  void catch_up(const DataPosition& position, bool within_epoch);

 private:
  void start_pass_if_due();

  Feed* feed_;
  ShuffleState* state_;
  const FitOptions* options_;
  int64_t epochs_to_skip_ = 0;
  int64_t first_pass_ = 0;
  int64_t next_pass_ = 0;
  /// Where a resumed run stands until its next epoch, if the feed was not read up to the end of the pass.
  std::optional<DataPosition> passed_;
};

}  // namespace cornu
