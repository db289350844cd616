#pragma once

#include <cornu/backends/reference/array.h>
#include <cornu/core/ir/graph.h>

namespace cornu::reference {

/// Runs a graph node by node. It writes to no argument, and a result may share memory with one.
Arrays interpret(const ir::Graph& graph, const Arrays& arguments);

}  // namespace cornu::reference
