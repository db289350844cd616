#include <cornu/core/format.h>
#include <cornu/core/ir/graph.h>

#include <algorithm>

namespace cornu::ir {
namespace {

std::string value_list(const Graph& graph, const Values& values, bool with_specs) {
  std::vector<std::string> names;
  for (const Value value : values) {
    names.push_back(with_specs ? strformat("%{}: {}", value, graph.spec(value)) : strformat("%{}", value));
  }
  return join(names);
}

void print_graph(const Graph& graph, const std::string& indent, std::string& text) {
  text += strformat("{}graph({}) {{\n", indent, value_list(graph, graph.parameters(), true));
  for (const Node& node : graph.nodes()) {
    text += strformat("{}  {}{}{}({})", indent, value_list(graph, node.outputs, true),
                      node.outputs.empty() ? "" : " = ", node.primitive->name, value_list(graph, node.inputs, false));
    if (const std::string settings = to_string(node.attributes); !settings.empty()) text += strformat(" {}", settings);
    if (!node.scope.empty()) text += strformat("  # {}", node.scope);
    text += '\n';
    for (const Graph* region : regions(node)) print_graph(*region, indent + "    ", text);
  }
  text += strformat("{0}  return {1}\n{0}}}\n", indent, value_list(graph, graph.results(), false));
}

}  // namespace

Value Graph::add_parameter(TensorSpec spec) {
  parameters_.push_back(static_cast<Value>(values_.size()));
  values_.push_back({std::move(spec), -1});
  return parameters_.back();
}

Values Graph::add_node(const Primitive& primitive, Attributes attributes, Values inputs,
                       std::span<const TensorSpec> outputs, std::string scope) {
  Values values;
  for (const TensorSpec& spec : outputs) {
    values.push_back(static_cast<Value>(values_.size()));
    values_.push_back({spec, std::ssize(nodes_)});
  }
  nodes_.push_back({&primitive, std::move(attributes), std::move(inputs), values, std::move(scope)});
  return values;
}

std::vector<TensorSpec> Graph::specs(std::span<const Value> values) const {
  std::vector<TensorSpec> result;
  result.reserve(values.size());
  for (const Value value : values) result.push_back(spec(value));
  return result;
}

const Node* Graph::producer(Value value) const {
  return values_[value].node < 0 ? nullptr : &nodes_[values_[value].node];
}

std::vector<const Graph*> regions(const Node& node) {
  if (const auto* scan = std::get_if<attr::Scan>(&node.attributes)) return {scan->body.get()};
  if (const auto* cond = std::get_if<attr::Cond>(&node.attributes)) return {cond->if_true.get(), cond->if_false.get()};
  return {};
}

bool is_collective(Op op) { return op == Op::SumStart || op == Op::SumEnd; }

bool has_effect(const Node& node) {
  return node.op() == Op::Check || is_collective(node.op()) ||
         std::ranges::any_of(regions(node),
                             [](const Graph* region) { return std::ranges::any_of(region->nodes(), has_effect); });
}

std::string to_string(const Graph& graph) {
  std::string text;
  print_graph(graph, "", text);
  return text;
}

void verify(const Graph& graph) {
  std::vector<bool> defined(graph.value_count());
  const auto require_defined = [&](const Values& values, std::string_view user) {
    for (const Value value : values) {
      if (value >= defined.size() || !defined[value])
        fail<Error>("bad graph: {} uses %{} before it is defined", user, value);
    }
  };
  for (const Value value : graph.parameters()) defined[value] = true;
  for (const Node& node : graph.nodes()) {
    const Primitive& primitive = *node.primitive;
    require_defined(node.inputs, primitive.name);
    for (const Graph* region : regions(node)) verify(*region);
    const std::vector<TensorSpec> outputs = graph.specs(node.outputs);
    if (primitive.infer != nullptr && primitive.infer(graph.specs(node.inputs), node.attributes) != outputs) {
      fail<Error>("bad graph: {} of {} can't give {}", primitive.name, join(graph.specs(node.inputs)), join(outputs));
    }
    for (const Value value : node.outputs) defined[value] = true;
  }
  require_defined(graph.results(), "the result");
}

}  // namespace cornu::ir
