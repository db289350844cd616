#pragma once
// Data parallelism as a pass. A step is traced for the whole batch, and then divided, so whatever it computes comes
// out as in one process: losses of any reduction, metrics, random bits, a user's own code.

#include <cornu/core/ir/graph.h>
#include <cornu/core/share.h>

namespace cornu::partition {

/// One rank's part of a traced graph. Of each parameter that is `split`, which has `rows` rows, it takes only the
/// rank's share. Its results are whole. Every rank's part has the same sums across ranks, in the same order.
ir::Graph divide(const ir::Graph& graph, const std::vector<bool>& split, int64_t rows, const Share& share);

}  // namespace cornu::partition
