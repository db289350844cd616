// A model as DOT. Nodes are numbered, so that a name appears only within a label.

#include <cornu/core/format.h>
#include <cornu/trainer/models/functional.h>
#include <cornu/trainer/models/layer_graph.h>
#include <cornu/trainer/models/sequential.h>
#include <cornu/trainer/plots/markup.h>
#include <cornu/trainer/plots/plots.h>

#include <algorithm>
#include <unordered_map>

namespace cornu {
namespace {

/// A name in bold over lines of detail, in Graphviz's HTML-like syntax.
std::string dot_label(const std::string& name, const std::vector<std::string>& details = {}) {
  std::string label = strformat("<b>{}</b>", name.empty() ? " " : plots::escape_markup(name));
  for (const std::string& line : details) {
    label += strformat(R"(<br/><font point-size="10">{}</font>)", plots::escape_markup(line));
  }
  // Even here, Graphviz reads "\N" as the node's identifier.
  for (size_t at = label.find('\\'); at != std::string::npos; at = label.find('\\', at + 2)) label.insert(at, 1, '\\');
  return strformat("label=<{}>", label);
}

/// The nodes that take a call's inputs and give its outputs, flattened. The last of each stands for any further ones.
struct Terminals {
  std::vector<size_t> inputs;
  std::vector<size_t> outputs;

  size_t input(size_t index) const { return inputs[std::min(index, inputs.size() - 1)]; }
  size_t output(size_t index) const { return outputs[std::min(index, outputs.size() - 1)]; }
};

/// Which input of the model that `call` calls is fed by the call's input at `index`. A dict may bind by Inputs' names.
size_t bound_input(const SymbolicCall& call, size_t index) {
  const LayerCall* layer_call = as_layer_call(call);
  const Ref<Functional> model = layer_call != nullptr ? layer_call->layer().as<Functional>() : nullptr;
  if (!model || model->inputs().is_dict()) return index;
  const std::vector<std::string> keys = layer_call->arguments(call.inputs).inputs.keys();
  if (index >= keys.size()) return index;
  const std::vector<std::string> names = model->input_names();
  return static_cast<size_t>(std::ranges::find(names, keys[index]) - names.begin());
}

bool has_known_calls(const Layer& layer) {
  const auto* stack = dynamic_cast<const Sequential*>(&layer);
  return stack != nullptr ? stack->built() : dynamic_cast<const Functional*>(&layer) != nullptr;
}

class DotWriter {
 public:
  std::string write(const Model& model) {
    if (has_known_calls(model)) {
      draw_outputs(model, draw_calls(model));
    } else if (const auto* stack = dynamic_cast<const Sequential*>(&model)) {
      std::optional<Terminals> before;
      for (const Ref<Layer>& layer : stack->stack()) {
        const Terminals drawn = draw_layer(*layer);
        if (before) draw_edge(before->output(0), drawn.input(0), "");
        before = drawn;
      }
    } else {
      for (const Ref<Layer>& layer : model.layers()) draw_layer(*layer);
    }
    return strformat(R"(digraph model {{
  graph [{}, labelloc=t, fontname=Helvetica, ranksep=0.3, newrank=true, pad=0.2]
  node [shape=box, style="rounded,filled", fillcolor="#dcebf7", color="#555555", fontname=Helvetica, fontsize=12]
  edge [color="#555555", arrowsize=0.7, fontname=Helvetica, fontsize=10]
{}{}}}
)",
                     dot_label(model.name(), {class_name_of(typeid(model))}), nodes(), edges_);
  }

 private:
  /// A line of the text. A layer's label waits until it is known whether the layer is shared.
  struct Line {
    std::string before;
    const Layer* layer = nullptr;
    size_t call = 0;
    std::string after = {};
  };

  std::string layer_label(const Layer& layer, size_t call) const {
    std::vector<std::string> details{class_name_of(typeid(layer))};
    if (const int64_t count = layer.built() ? layer.count_params() : 0; count > 0) {
      details[0] += strformat(", {} param{}{}", count, count == 1 ? "" : "s", layer.trainable() ? "" : ", frozen");
    }
    if (const size_t calls = calls_.at(&layer); calls > 1)
      details.push_back(strformat("shared: call {} of {}", call, calls));
    return dot_label(layer.name(), details);
  }

  std::string nodes() const {
    std::string text;
    for (const auto& [before, layer, call, after] : lines_) {
      text += strformat("  {}{}{}\n", before, layer != nullptr ? layer_label(*layer, call) : "", after);
    }
    return text;
  }

  size_t draw_plain_node(const std::string& name, std::string_view style) {
    lines_.push_back({strformat("n{} [{}, {}]", node_count_, dot_label(name), style)});
    return node_count_++;
  }

  /// An edge inside a cluster's braces would pull both its nodes in, so all edges come last.
  void draw_edge(size_t from, size_t to, const std::string& label, std::string_view style = "") {
    edges_ += strformat("  n{} -> n{} [label=\" {}\"{}]\n", from, to, label, style);
  }

  Terminals draw_layer(const Layer& layer) {
    const size_t call = ++calls_[&layer];
    if (call == 1 && has_known_calls(layer)) {
      // Edges would run through a cluster's own label, so its title is a node, beside the first input.
      const size_t title = node_count_++;
      lines_.push_back(
          {strformat(R"(subgraph cluster_{} {{ graph [label="", style="rounded,dashed", color="#888888"])", title)});
      lines_.push_back({strformat("n{} [", title), &layer, call, R"(, shape=plain, style=""])"});
      Terminals inner = draw_calls(layer);
      lines_.push_back({strformat("{{ rank=same; n{}; n{} }}", title, inner.input(0))});
      lines_.push_back({"}"});
      return inner;
    }
    const bool is_input = dynamic_cast<const layers::InputLayer*>(&layer) != nullptr;
    lines_.push_back({strformat("n{} [", node_count_), &layer, call, is_input ? R"(, fillcolor="#e2f2dc"])" : "]"});
    const size_t node = node_count_++;
    return {{node}, {node}};
  }

  Terminals draw_calls(const Layer& model) {
    if (const auto* functional = dynamic_cast<const Functional*>(&model))
      return draw_graph(functional->graph(), functional);
    const auto& stack = dynamic_cast<const Sequential&>(model);
    // It is kept, since it may own the InputLayers that the lines point to.
    return draw_graph(*stacks_.emplace_back(std::make_unique<LayerGraph>(stack.inputs(), stack.outputs())), nullptr);
  }

  /// Only a Functional has ops, and it knows their names.
  Terminals draw_graph(const LayerGraph& graph, const Functional* model) {
    std::vector<Terminals> drawn;
    drawn.reserve(graph.nodes().size());
    for (const LayerGraph::Node& node : graph.nodes()) {
      if (const Ref<Layer>& layer = graph.operations()[node.operation].layer) {
        drawn.push_back(draw_layer(*layer));
      } else if (model != nullptr) {
        const size_t op = draw_plain_node(model->operation_name(node.operation), R"(shape=oval, fillcolor="#fdf0d5")");
        drawn.push_back({{op}, {op}});
      }
      for (size_t i = 0; i < node.sources.size(); ++i) {
        const std::optional<LayerGraph::Port>& source = node.sources[i];
        if (!source || graph.is_passed_mask(node, *source)) continue;
        const TensorSpec& spec = graph.nodes()[source->node].call->outputs[source->output];
        const bool mask = graph.is_mask(*source);
        draw_edge(drawn[source->node].output(source->output), drawn.back().input(bound_input(*node.call, i)),
                  (mask ? "mask " : "") + to_string(spec.shape), mask ? ", style=dashed" : "");
      }
    }
    Terminals ends;
    graph.inputs().for_each(
        [&](const Tensor& input) { ends.inputs.push_back(drawn[graph.port_of(input).node].input(0)); });
    graph.outputs().for_each([&](const Tensor& output) {
      const LayerGraph::Port port = graph.port_of(output);
      ends.outputs.push_back(drawn[port.node].output(port.output));
    });
    return ends;
  }

  /// Gives the last edges, with the shapes of the outputs, somewhere to end.
  void draw_outputs(const Model& model, const Terminals& ends) {
    const auto* functional = dynamic_cast<const Functional*>(&model);
    const TensorTree outputs =
        functional != nullptr ? functional->outputs() : dynamic_cast<const Sequential&>(model).outputs();
    const Tensors flat = outputs.flatten();
    for (size_t i = 0; i < flat.size(); ++i) {
      std::string name = flat.size() == 1 ? "output" : strformat("output {}", i);
      if (outputs.keys().size() == flat.size()) name = outputs.keys()[i];
      draw_edge(ends.output(i), draw_plain_node(name, R"(shape=plain, style="")"), to_string(flat[i].shape()));
    }
  }

  std::vector<Line> lines_;
  std::string edges_;
  size_t node_count_ = 0;
  std::unordered_map<const Layer*, size_t> calls_;
  std::vector<std::unique_ptr<LayerGraph>> stacks_;
};

}  // namespace

std::string model_to_dot(const Model& model) { return DotWriter().write(model); }

}  // namespace cornu
