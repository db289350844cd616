#pragma once

#include <cornu/core/ir/graph.h>

namespace cornu::partition {

/// Traces the sum of all ranks' values. It is for `fill_buckets` to replace.
Tensor sum_across_ranks(const Tensor& x);

/// Lays those sums end to end in a few flat buckets. A bucket starts when its last term is ready, and ends only when
/// nothing else is left to do. Each start and end takes a token from the one before, so their order is fixed.
ir::Graph fill_buckets(const ir::Graph& graph);

}  // namespace cornu::partition
