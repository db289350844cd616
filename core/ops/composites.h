#pragma once
// The composites that ops lower to; for Cornu's own sources. Each is one node with a gradient of its own, and becomes
// primitives only if the backend declines it. Operands are floats of one type, and axes are sorted.

#include <cornu/core/ir/graph.h>

namespace cornu::composite {

/// "softmax" and "log_softmax": (x) -> y. `ints` has the axes.
Tensor softmax(const Tensor& x, const Ints& axes);
Tensor log_softmax(const Tensor& x, const Ints& axes);

/// "standardize", the heart of layer and batch normalisation: (x, scale, offset) -> (y, mean, variance), where
/// y = (x - mean) / sqrt(variance + epsilon) * scale + offset. Scale and offset have x's rank and broadcast to it. The
/// statistics are taken along the axes, which stay with size 1. `ints` has the axes, and `reals` epsilon.
///
/// With `by_share`, in a step that several ranks share, the first axis must be among the axes. Each row then has the
/// statistics of its rank's share, and `reals` goes on with the ranks and the batch's rows.
Tensors standardize(const Tensor& x, const Tensor& scale, const Tensor& offset, const Ints& axes, double epsilon,
                    bool by_share = false);

/// "share_mean": (x) -> those means, with the same settings. It is the one node whose result depends on the ranks.
bool is_share_mean(const ir::Node& node);

/// The operands and settings of `ops::dot_product_attention`; `bias` and the bool `mask` may be undefined.
struct Attention {
  Tensor query;
  Tensor key;
  Tensor value;
  Tensor bias;
  Tensor mask;
  double scale = 1;
  bool is_causal = false;
  /// Whether the float32 operands came from bfloat16. Those of the other products are then rounded to it too: the
  /// weights going forward, and the scores' gradient going back.
  bool in_bfloat16 = false;
};

/// "attention": (query, key, value, [bias], [mask]) -> y. `ints` says whether there is a bias, whether there is a
/// mask, whether it is causal, and whether it is in bfloat16; `reals` has the scale.
Tensor attention(const Attention& operands);

}  // namespace cornu::composite
