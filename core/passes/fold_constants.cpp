#include <cornu/core/passes/passes.h>
#include <cornu/core/passes/rewriter.h>
#include <cornu/core/scope.h>
#include <cornu/core/thread_state.h>

#include <utility>

namespace cornu::passes {
namespace {

constexpr int64_t kLargestFolded = 64;

/// A device would have to compile a kernel for each few numbers.
class OnHost {
 public:
  OnHost() = default;
  ~OnHost() { thread_state().on_host = before_; }
  OnHost(const OnHost&) = delete;
  OnHost& operator=(const OnHost&) = delete;

 private:
  bool before_ = std::exchange(thread_state().on_host, true);
};

Rewriter::Replacement fold_node(Rewriter& rewriter, const Draft& draft) {
  // A broadcast costs nothing where it is used, and says more than its values would.
  if (draft.inputs.empty() || draft.outputs.size() != 1 || draft.primitive->fusion == ir::Fusion::Control ||
      draft.primitive->decompose != nullptr ||
      draft.outputs[0].shape.numel() > (draft.op() == ir::Op::Broadcast ? 1 : kLargestFolded)) {
    return std::nullopt;
  }
  Tensors operands;
  for (const ir::Value input : draft.inputs) {
    const ir::Node* constant = rewriter.match(input, ir::Op::Constant);
    if (constant == nullptr) return std::nullopt;
    operands.push_back(constant->get<ir::attr::Constant>().value);
  }
  const OutsideTrace eagerly;
  const OnHost on_host;
  return ir::Values{rewriter.constant(ir::apply(*draft.primitive, operands, draft.attributes)[0])};
}

}  // namespace

ir::Graph fold_constants(const ir::Graph& graph) { return Rewriter::run(graph, &fold_node, &fold_constants); }

}  // namespace cornu::passes
