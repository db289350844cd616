#pragma once
// Control flow that can be compiled. Eagerly these are plain loops and branches.

#include <cornu/core/tree.h>

#include <optional>

namespace cornu::ops {

/// What a scan's body returns for one step, and what the scan returns for all of them.
struct ScanResult {
  TensorTree carry = {};
  /// One step's output; from `scan`, the outputs stacked along a new first axis.
  TensorTree ys = {};
};

struct ScanOptions {
  /// The number of steps, needed only when there is no `xs`.
  std::optional<int64_t> length = std::nullopt;
  /// Whether to go from the last row to the first. Each output still lands at its input's row.
  bool reverse = false;
};

/// Calls `body(carry, x)` for each row `x` of `xs`, handing the carry on. The carry keeps its structure, shapes and
/// types. The body is traced once, whatever the length; it may capture tensors, and read and write variables.
ScanResult scan(FunctionRef<ScanResult(const TensorTree& carry, const TensorTree& x)> body, const TensorTree& init,
                const TensorTree& xs, const ScanOptions& options = {});

/// `function` of each row of `xs`, stacked, as a scan.
TensorTree map(FunctionRef<TensorTree(const TensorTree& x)> function, const TensorTree& xs);
/// Hands a value through `body(i, value)` for each int32 `i` from `lower` up to but without `upper`, as a scan.
TensorTree fori_loop(int64_t lower, int64_t upper,
                     FunctionRef<TensorTree(const Tensor& i, const TensorTree& value)> body,
                     const TensorTree& init_val);

/// Runs one of two functions, as a bool scalar says. Both must return the same structure, shapes and types.
TensorTree cond(const Tensor& predicate, FunctionRef<TensorTree()> if_true, FunctionRef<TensorTree()> if_false);

}  // namespace cornu::ops
