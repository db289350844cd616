#pragma once

#include <cornu/core/ops/control.h>

namespace cornu::ops {

/// `scan`, but eagerly the whole loop is one op, and so is its gradient. The body is bound by the rules of `fused`.
ScanResult fused_scan(FunctionRef<ScanResult(const TensorTree& carry, const TensorTree& x)> body,
                      const TensorTree& init, const TensorTree& xs, const ScanOptions& options = {});

}  // namespace cornu::ops
