#pragma once

#include <cornu/core/ir/graph.h>

#include <optional>

namespace cornu::passes {

/// A node on its way into a new graph. Its operands are values of that graph.
struct Draft {
  const ir::Primitive* primitive;
  ir::Attributes attributes;
  ir::Values inputs;
  std::vector<TensorSpec> outputs;

  ir::Op op() const { return primitive->op; }
  template <class A>
  const A& get() const {
    return std::get<A>(attributes);
  }
};

/// Builds a new graph from an old one, offering each node to a rule. The rule returns the values that replace the
/// node's results, or nothing to keep the node. Nodes that the rule emits are offered to it in turn.
class Rewriter {
 public:
  using Replacement = std::optional<ir::Values>;
  using Rule = FunctionRef<Replacement(Rewriter&, const Draft&)>;
  using Pass = FunctionRef<ir::Graph(const ir::Graph&)>;

  /// `inner` is run first on the graphs inside a node.
  static ir::Graph run(const ir::Graph& source, Rule rule, Pass inner);

  const ir::Graph& graph() const { return graph_; }
  /// A copy, since adding a node moves the graph's own.
  TensorSpec spec(ir::Value value) const { return graph_.spec(value); }
  /// The node that computes `value`, if it is of that primitive. Adding a node invalidates the pointer.
  const ir::Node* match(ir::Value value, ir::Op op) const;

  /// Adds a node, without offering it to the rule.
  ir::Values keep(const Draft& draft);
  ir::Value emit(ir::Op op, ir::Values inputs, ir::Attributes attributes = {});
  ir::Value constant(const Tensor& value);
  ir::Value reshape(ir::Value value, const Shape& shape);
  ir::Value broadcast(ir::Value value, const Shape& shape);
  /// Emits a graph's nodes with `arguments` for its parameters, and returns its results.
  ir::Values splice(const ir::Graph& source, const ir::Values& arguments);

 private:
  Rewriter(Rule rule, Pass inner) : rule_(rule), inner_(inner) {}
  ir::Values offer(const Draft& draft);

  Rule rule_;
  Pass inner_;
  ir::Graph graph_;
  std::string scope_;
  int depth_ = 0;
};

}  // namespace cornu::passes
