#pragma once
// The state behind draws and seeds that were given no seed, for checkpoints.

#include <cstdint>

namespace cornu::random {

struct GlobalState {
  /// What `next_seed` derives its seeds from, and how many it has given.
  int64_t root = 0;
  int64_t seeds_given = 0;
  /// The global generator's state.
  int64_t key = 0;
  int64_t draws = 0;
};

GlobalState global_state();
void set_global_state(const GlobalState& state);

}  // namespace cornu::random
