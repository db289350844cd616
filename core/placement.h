#pragma once

namespace cornu {

/// The part of its machine that one of several ranks takes, where the user has not chosen.
struct alignas(8) Placement {
  /// Its number among the ranks on this machine, which picks the GPU that "cuda" means.
  int local_rank = 0;
  /// So many ranks divide its cores among them.
  int neighbours = 1;
};

Placement placement();
void set_placement(const Placement& placement);

}  // namespace cornu
