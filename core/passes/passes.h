#pragma once
// The passes that every backend's graphs go through. Each keeps a graph's parameters and the meaning of its results,
// and goes into loops and branches.

#include <cornu/core/ir/graph.h>

namespace cornu {
class Backend;
}

namespace cornu::passes {

/// Whether a node that has a decomposition is to stay as it is.
using Claims = FunctionRef<bool(const ir::Graph&, const ir::Node&)>;

/// All of the passes below but the last, in order.
ir::Graph optimize(const ir::Graph& graph, Claims claims);
ir::Graph optimize(const ir::Graph& graph, const Backend& backend);

/// Whether any value is float16 or bfloat16.
bool has_halves(const ir::Graph& graph);
/// Has everything on float16 and bfloat16 computed in float32, and rounded by a cast there and back. Afterwards such
/// a value is only ever cast from or to float32, which is all that a backend need know of those types.
///
///     a + b  ->  bfloat16(float32(a) + float32(b))
ir::Graph widen_halves(const ir::Graph& graph);

/// Replaces each node that has a decomposition, and that is not claimed, by that decomposition.
///
///     softmax(x)  ->  e = exp(x - reduce_max(x));  e / reduce_sum(e)
ir::Graph decompose(const ir::Graph& graph, Claims claims);

/// Applies identities that change no result, beyond the sign of a zero.
///
///     x * 1, stop_gradient(x), a view that moves nothing  ->  x
///     f(broadcast(x), broadcast(y))                       ->  broadcast(f(x, y))
///     matmul(transpose(a), b)                             ->  matmul(a, b) TN
///
/// It does not reassociate, and keeps x * 0, which may be NaN.
ir::Graph simplify(const ir::Graph& graph);

/// Computes nodes whose operands are all constants, if the results are small.
ir::Graph fold_constants(const ir::Graph& graph);

/// Keeps one of each set of nodes that have the same primitive, attributes and operands. Two loops are never merged.
ir::Graph merge_duplicates(const ir::Graph& graph);

/// Drops nodes that no result or check depends on, and the unused operands, carries and results of loops and branches.
ir::Graph remove_dead_code(const ir::Graph& graph);

/// Moves the matrix products of a scan that are not part of its recurrence out of it, as one large product each.
///
///     scan { x_t @ W }                      ->  X @ W;  scan { row t of that }
///     scan { y_t = g_t @ W }                ->  scan { stack g_t };  G @ W
///     scan { sum += transpose(h_t) @ g_t }  ->  scan { stack h_t, g_t };  sum + transpose(H) @ G
///     scan { and with it, b += sum(g_t) }   ->  b + sum(G)
///
/// W is an operand that the body sees whole. Only products of rank 2 move.
ir::Graph hoist_products(const ir::Graph& graph);

/// Marks the float32 products and convolutions whose operands were all cast from bfloat16, and since then only moved
/// about. A backend may give those to half-precision instructions without changing any term of their sums.
ir::Graph find_bfloat16_products(const ir::Graph& graph);

/// An array that is centred by a statistic of all its rows has to be in memory. So each reader of what is cheaply made
/// from it gets its own copy of those steps, to fuse with, and their results need no memory. Smaller arrays are left
/// alone.
///
///     z = (x - mean(x)) * r;  f(z);  g(z)   ->   f((x - mean(x)) * r);  g((x - mean(x)) * r)
///
/// It suits only a backend that rounds each sum and product by itself, so that the copies agree to the last bit.
ir::Graph recompute_centred(const ir::Graph& graph, size_t least_bytes);

}  // namespace cornu::passes
