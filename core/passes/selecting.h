#pragma once

#include <cornu/core/ir/graph.h>

namespace cornu::passes {

/// Whether each element of the result is zero or an element of an operand, give or take its sign.
inline bool only_selects(const ir::Node& node) {
  using ir::Op;
  switch (node.op()) {
    case Op::Neg:
    case Op::Abs:
    case Op::Relu:
    case Op::Max:
    case Op::Min:
    case Op::Select:
    case Op::ReduceMax:
    case Op::ReduceMin:
    case Op::Gather:
    case Op::Patches:
    case Op::MaxPool:
    case Op::PoolSelect: return true;
    default: return node.primitive->fusion == ir::Fusion::View || node.primitive->fusion == ir::Fusion::Placement;
  }
}

}  // namespace cornu::passes
