#include <cornu/core/passes/passes.h>
#include <cornu/core/passes/rewriter.h>

#include <algorithm>
#include <array>
#include <unordered_map>

namespace cornu::passes {
namespace {

using ir::Op;

class Recomputer {
 public:
  explicit Recomputer(size_t least_bytes) : least_bytes_(least_bytes) {}

  Rewriter::Replacement operator()(Rewriter& rewriter, const Draft& draft) {
    const ir::Graph& graph = rewriter.graph();
    if (const std::optional<Descent> descent = descent_of(graph, draft)) {
      ir::Values results = rewriter.keep(draft);
      descents_.emplace(results[0], *descent);
      return results;
    }
    // Only a node that can take the copies into its own loop gains by them.
    const auto can_fuse = [&](ir::Value input) {
      const ir::Fusion fusion = draft.primitive->fusion;
      return fusion == ir::Fusion::Reduction ||
             (fusion == ir::Fusion::Elementwise && graph.spec(input).shape == draft.outputs[0].shape);
    };
    Draft reader = draft;
    Copies copies;
    for (ir::Value& input : reader.inputs) input = can_fuse(input) ? copy(rewriter, input, copies) : input;
    return rewriter.keep(reader);
  }

 private:
  using Copies = std::unordered_map<ir::Value, ir::Value>;

  /// A value is made from `root` and much smaller arrays, by a chain of so many cheap steps.
  struct Descent {
    ir::Value root;
    int steps;
  };

  /// Whether `statistic` is a reduction of x over its rows, perhaps scaled. Within a row, all stays in the cache.
  static bool is_statistic_of(const ir::Graph& graph, ir::Value statistic, ir::Value x) {
    const ir::Node* node = graph.producer(statistic);
    if (node != nullptr && (node->op() == Op::Mul || node->op() == Op::Div)) node = graph.producer(node->inputs[0]);
    return node != nullptr && node->primitive->fusion == ir::Fusion::Reduction && node->inputs[0] == x &&
           graph.spec(statistic).shape[0] < graph.spec(x).shape[0];
  }

  std::optional<Descent> descent_of(const ir::Graph& graph, const Draft& draft) const {
    constexpr int kMostSteps = 6;
    constexpr int64_t kSmallerBy = 16;
    // These round alike wherever they run.
    constexpr std::array kCheap{Op::Add, Op::Sub, Op::Mul, Op::Relu, Op::Min, Op::Max};
    if (std::ranges::count(kCheap, draft.op()) == 0 || draft.outputs[0].bytes() < least_bytes_) return {};
    const Shape& shape = draft.outputs[0].shape;
    const auto is_small = [&](ir::Value x) { return graph.spec(x).shape.numel() <= shape.numel() / kSmallerBy; };
    const ir::Values& inputs = draft.inputs;
    if (draft.op() == Op::Sub && is_small(inputs[1]) && is_statistic_of(graph, inputs[1], inputs[0])) {
      return Descent{inputs[0], 1};
    }
    std::optional<Descent> descent;
    for (const ir::Value input : inputs) {
      if (is_small(input)) continue;
      const auto found = descents_.find(input);
      if (found == descents_.end() || graph.spec(input).shape != shape) return {};
      const auto [root, steps] = found->second;
      if (steps == kMostSteps || (descent && descent->root != root)) return {};
      descent = Descent{root, std::max(steps + 1, descent ? descent->steps : 0)};
    }
    return descent;
  }

  ir::Value copy(Rewriter& rewriter, ir::Value value, Copies& copies) const {
    if (!descents_.contains(value)) return value;
    if (const auto made = copies.find(value); made != copies.end()) return made->second;
    const ir::Node& node = *rewriter.graph().producer(value);
    Draft draft{node.primitive, node.attributes, node.inputs, {rewriter.spec(value)}};
    const ir::Value root = descents_.at(value).root;
    for (ir::Value& input : draft.inputs) input = input == root ? input : copy(rewriter, input, copies);
    return copies[value] = rewriter.keep(draft)[0];
  }

  size_t least_bytes_;
  std::unordered_map<ir::Value, Descent> descents_;
};

}  // namespace

ir::Graph recompute_centred(const ir::Graph& graph, size_t least_bytes) {
  Recomputer rule(least_bytes);
  return remove_dead_code(
      Rewriter::run(graph, rule, [&](const ir::Graph& inner) { return recompute_centred(inner, least_bytes); }));
}

}  // namespace cornu::passes
