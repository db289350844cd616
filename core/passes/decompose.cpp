#include <cornu/core/passes/passes.h>
#include <cornu/core/passes/rewriter.h>
#include <cornu/core/trace.h>

namespace cornu::passes {

ir::Graph decompose(const ir::Graph& graph, Claims claims) {
  const auto rule = [&](Rewriter& rewriter, const Draft& draft) -> Rewriter::Replacement {
    if (draft.primitive->decompose == nullptr) return std::nullopt;
    const std::vector<TensorSpec> inputs = rewriter.graph().specs(draft.inputs);

    ir::Graph alone;
    for (const TensorSpec& spec : inputs) alone.add_parameter(spec);
    alone.add_node(*draft.primitive, draft.attributes, alone.parameters(), draft.outputs, {});
    if (claims(alone, alone.nodes()[0])) return std::nullopt;

    const auto expand = [&](std::span<const Tensor> x) { return draft.primitive->decompose(x, draft.attributes); };
    return rewriter.splice(trace_function(inputs, expand), draft.inputs);
  };
  return Rewriter::run(graph, rule, [&](const ir::Graph& region) { return decompose(region, claims); });
}

}  // namespace cornu::passes
