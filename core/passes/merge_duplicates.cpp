#include <cornu/core/passes/passes.h>
#include <cornu/core/passes/rewriter.h>

#include <unordered_map>

namespace cornu::passes {

ir::Graph merge_duplicates(const ir::Graph& graph) {
  std::unordered_multimap<size_t, size_t> seen;  // From a hash to a node's position in the new graph.
  const auto rule = [&](Rewriter& rewriter, const Draft& draft) -> Rewriter::Replacement {
    size_t hash = ir::hash_of(draft.attributes) ^ std::hash<const void*>()(draft.primitive);
    for (const ir::Value input : draft.inputs) hash = (hash * 1000003) + input;
    for (auto [at, end] = seen.equal_range(hash); at != end; ++at) {
      const ir::Node& node = rewriter.graph().nodes()[at->second];
      if (node.primitive == draft.primitive && node.inputs == draft.inputs && node.attributes == draft.attributes) {
        return node.outputs;
      }
    }
    seen.emplace(hash, rewriter.graph().nodes().size());
    return std::nullopt;
  };
  return Rewriter::run(graph, rule, &merge_duplicates);
}

}  // namespace cornu::passes
