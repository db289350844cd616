#pragma once
// How the ranks of a DataParallel come to take the same decisions. For one process these cost nothing.

#include <cornu/trainer/loop/feed.h>
#include <cornu/trainer/trainer.h>

namespace cornu {

/// What the next execution depends on, as it was at one moment.
struct Pace {
  bool stop = false;
  bool interrupt = false;
  bool has_hooks = false;
  /// How many executions may run as one.
  int64_t merged = 1;
};

/// Reads the flags. What any rank has set is then set on all, and the most careful rank sets the pace.
Pace agree_on_pace(StopFlag& stop, StopFlag* interrupt, bool has_hooks = false, int64_t merged = 1);

/// Whether the feed's pass has ended, which it must do on all ranks at once.
bool agree_on_end(Feed& feed);

/// Throws unless all ranks are about to take the same steps of such a feed.
void agree_on_steps(std::string_view step, const Feed& feed, std::optional<int64_t> limit, int64_t execution);

/// Gives every rank rank 0's state.
void agree_on_shuffling(ShuffleState& state);

/// Compares the first row of a packed batch. Tensors that differ are an error. A source's may be random, and so only
/// get a warning.
void compare_first_rows(const TensorTree& packed, bool from_source);

}  // namespace cornu
