#include <cornu/core/passes/passes.h>

#include <algorithm>

namespace cornu::passes {
namespace {

using Marks = std::vector<bool>;

ir::Values marked(const ir::Values& items, const Marks& marks) {
  ir::Values kept;
  for (size_t i = 0; i < items.size(); ++i) {
    if (marks[i]) kept.push_back(items[i]);
  }
  return kept;
}

Marks marks_of(const ir::Values& values, const Marks& live) {
  Marks marks;
  for (const ir::Value value : values) marks.push_back(live[value]);
  return marks;
}

/// Which of a node's operands and results must stay.
struct Needs {
  Marks inputs;
  Marks outputs;
};

Marks live_values(const ir::Graph& graph, const Marks& results);

Needs needs_of(const ir::Node& node, const Marks& live) {
  Needs needs{Marks(node.inputs.size(), true), marks_of(node.outputs, live)};
  const auto used_parameters = [&](const ir::Graph& region) {
    return marks_of(region.parameters(), live_values(region, needs.outputs));
  };
  if (const auto* scan = std::get_if<ir::attr::Scan>(&node.attributes)) {
    // A carry that a live value reads is live, which may bring further carries to life.
    for (bool grew = true; grew;) {
      grew = false;
      needs.inputs = used_parameters(*scan->body);
      for (size_t i = 0; i < scan->carries; ++i) {
        grew |= needs.inputs[i] && !needs.outputs[i];
        needs.inputs[i] = needs.outputs[i] = needs.inputs[i] || needs.outputs[i];
      }
    }
  } else if (const auto* cond = std::get_if<ir::attr::Cond>(&node.attributes)) {
    const Marks first = used_parameters(*cond->if_true);
    const Marks second = used_parameters(*cond->if_false);
    for (size_t i = 0; i < first.size(); ++i) needs.inputs[i + 1] = first[i] || second[i];
  } else {
    needs.outputs.assign(node.outputs.size(), true);
  }
  return needs;
}

bool is_live(const ir::Node& node, const Marks& live) {
  return std::ranges::any_of(node.outputs, [&](ir::Value value) { return live[value]; }) || ir::has_effect(node);
}

Marks live_values(const ir::Graph& graph, const Marks& results) {
  Marks live(graph.value_count());
  for (const ir::Value value : marked(graph.results(), results)) live[value] = true;
  for (size_t i = graph.nodes().size(); i-- > 0;) {
    const ir::Node& node = graph.nodes()[i];
    if (!is_live(node, live)) continue;
    for (const ir::Value value : marked(node.inputs, needs_of(node, live).inputs)) live[value] = true;
  }
  return live;
}

ir::Graph pruned(const ir::Graph& graph, const Marks& parameters, const Marks& results) {
  const Marks live = live_values(graph, results);
  ir::Graph kept;
  ir::Values renamed(graph.value_count());
  const auto rename = [&](ir::Values values) {
    for (ir::Value& value : values) value = renamed[value];
    return values;
  };
  for (const ir::Value value : marked(graph.parameters(), parameters))
    renamed[value] = kept.add_parameter(graph.spec(value));
  for (const ir::Node& node : graph.nodes()) {
    if (!is_live(node, live)) continue;
    const Needs needs = needs_of(node, live);
    ir::Attributes attributes = node.attributes;
    if (auto* scan = std::get_if<ir::attr::Scan>(&attributes)) {
      const auto count = [&](size_t first, size_t size) {
        const auto begin = needs.inputs.begin() + static_cast<int64_t>(first);
        return static_cast<size_t>(std::count(begin, begin + static_cast<int64_t>(size), true));
      };
      scan->body = std::make_shared<const ir::Graph>(pruned(*scan->body, needs.inputs, needs.outputs));
      scan->sliced = count(scan->carries, scan->sliced);
      scan->carries = count(0, scan->carries);
    } else if (auto* cond = std::get_if<ir::attr::Cond>(&attributes)) {
      const Marks operands(needs.inputs.begin() + 1, needs.inputs.end());
      cond->if_true = std::make_shared<const ir::Graph>(pruned(*cond->if_true, operands, needs.outputs));
      cond->if_false = std::make_shared<const ir::Graph>(pruned(*cond->if_false, operands, needs.outputs));
    }
    const ir::Values outputs = marked(node.outputs, needs.outputs);
    const ir::Values added = kept.add_node(*node.primitive, std::move(attributes),
                                           rename(marked(node.inputs, needs.inputs)), graph.specs(outputs), node.scope);
    for (size_t i = 0; i < added.size(); ++i) renamed[outputs[i]] = added[i];
  }
  kept.set_results(rename(marked(graph.results(), results)));
  return kept;
}

}  // namespace

ir::Graph remove_dead_code(const ir::Graph& graph) {
  return pruned(graph, Marks(graph.parameters().size(), true), Marks(graph.results().size(), true));
}

}  // namespace cornu::passes
