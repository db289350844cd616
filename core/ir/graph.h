#pragma once

#include <cornu/core/ir/primitive.h>

#include <string>
#include <vector>

namespace cornu::ir {

/// A parameter or a node's result: an index into its graph's values.
using Value = uint32_t;
using Values = std::vector<Value>;

struct Node {
  const Primitive* primitive = nullptr;
  Attributes attributes;
  Values inputs;
  Values outputs;
  /// The path of the layer that made it.
  std::string scope;

  Op op() const { return primitive->op; }
  template <class A>
  const A& get() const {
    return std::get<A>(attributes);
  }
  bool operator==(const Node&) const = default;
};

/// A pure function in SSA form, with static shapes. Nodes stand in an order in which they can run. A graph inside a
/// node is closed: it sees only its parameters.
class Graph {
 public:
  Value add_parameter(TensorSpec spec);
  /// Appends a node with results of these specs, and returns them.
  Values add_node(const Primitive& primitive, Attributes attributes, Values inputs, std::span<const TensorSpec> outputs,
                  std::string scope);
  void set_results(Values results) { results_ = std::move(results); }
  /// Reorders the parameters, or drops unused ones.
  void set_parameters(Values parameters) { parameters_ = std::move(parameters); }

  const Values& parameters() const { return parameters_; }
  const std::vector<Node>& nodes() const { return nodes_; }
  const Values& results() const { return results_; }

  size_t value_count() const { return values_.size(); }
  const TensorSpec& spec(Value value) const { return values_[value].spec; }
  std::vector<TensorSpec> specs(std::span<const Value> values) const;
  /// The node that computes a value, or null for a parameter. Adding a node invalidates the pointer.
  const Node* producer(Value value) const;

  /// Whether two graphs are the same, node for node.
  bool operator==(const Graph&) const = default;

 private:
  struct Definition {
    TensorSpec spec;
    int64_t node;
    bool operator==(const Definition&) const = default;
  };
  std::vector<Definition> values_;
  std::vector<Node> nodes_;
  Values parameters_;
  Values results_;
};

/// The graphs inside a node.
std::vector<const Graph*> regions(const Node& node);
/// Whether a node is part of a sum across ranks.
bool is_collective(Op op);
/// Whether a node is, or holds, that or a check, and so must run even if nothing uses its results.
bool has_effect(const Node& node);

/// The graph as text, a node a line.
std::string to_string(const Graph& graph);
/// Throws unless every value is defined before its use, and every node's specs are those that its primitive infers.
void verify(const Graph& graph);

}  // namespace cornu::ir
