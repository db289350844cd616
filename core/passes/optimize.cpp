#include <cornu/core/backend.h>
#include <cornu/core/passes/passes.h>

#include <algorithm>

namespace cornu::passes {

ir::Graph optimize(const ir::Graph& graph, Claims claims) {
  const auto tidy = [](const ir::Graph& untidy) {
    // Simplifying exposes constants, and folding them exposes identities.
    return remove_dead_code(merge_duplicates(simplify(fold_constants(simplify(untidy)))));
  };
  ir::Graph result = remove_dead_code(graph);
  if (has_halves(result)) result = widen_halves(result);
  result = tidy(decompose(result, claims));
  const auto has_regions = [](const ir::Node& node) { return node.primitive->fusion == ir::Fusion::Control; };
  if (std::ranges::any_of(result.nodes(), has_regions)) result = tidy(hoist_products(result));
  if (has_halves(result)) result = find_bfloat16_products(result);
  return result;
}

ir::Graph optimize(const ir::Graph& graph, const Backend& backend) {
  return optimize(graph, [&](const ir::Graph& alone, const ir::Node& node) { return backend.claims(alone, node); });
}

}  // namespace cornu::passes
