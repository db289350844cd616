#pragma once
// Attention between projected heads, along any axes and under all of a call's masks.

#include <cornu/core/random/seed.h>

namespace cornu::detail {

/// Which keys a query sees. Each part may be absent.
struct Visibility {
  /// Shaped like the query, or like the keys, without heads and depth.
  Tensor query_mask = {};
  Tensors key_masks = {};
  /// Broadcasts to the scores, once axes are put in before those of the queries.
  Tensor pair_mask = {};
  bool causal = false;
  /// A query sees only keys fewer than this many steps away.
  std::optional<int64_t> window = std::nullopt;
};

struct AttendOptions {
  /// The axes that hold positions; the others before the heads are batch axes.
  Ints axes = {1};
  Visibility visibility = {};
  /// The share of the scores to drop.
  double dropout = 0;
  random::Seed seed = {};
  bool return_scores = false;
  /// Whether a query that sees no key gives zeros, as it always does if scores are dropped or returned. If not, it
  /// gives the mean of the values.
  bool zeros_if_blind = false;
};

struct Attended {
  /// Shaped like the query, with the value's depth.
  Tensor output;
  /// If asked for: (batch axes..., heads, query axes..., key axes...), before dropout.
  Tensor scores;
};

/// Each of the three is (batch, ..., heads, depth). Each head of the key and the value serves an equal run of the
/// query's.
Attended attend(const Tensor& query, const Tensor& key, const Tensor& value, const AttendOptions& options);

}  // namespace cornu::detail
