#include <cornu/core/format.h>
#include <cornu/trainer/models/layer_graph.h>

#include <algorithm>
#include <numeric>
#include <unordered_set>

namespace cornu {

/// Finds the nodes by a walk back from the outputs, and then sorts them.
///
/// Keras orders a graph by depth, the longest way to an output, with a shared layer at the greatest depth of its calls.
/// A weights file depends on that order of the layers, and a shared layer's state on that order of its calls.
class LayerGraph::Builder {
 public:
  explicit Builder(LayerGraph& graph) : graph_(graph) {}

  void build() {
    graph_.inputs_.for_each([&](const Tensor& input) { add_input(input); });
    if (graph_.input_layers_.empty()) fail("it needs at least one input");
    const Tensors outputs = graph_.outputs_.flatten();
    if (outputs.empty()) fail("it needs at least one output");
    for (const Tensor& output : outputs) walk_from(output);
    measure_depths();
    sort_into_graph();
    check_names();

    graph_.last_reader_.resize(graph_.nodes_.size());
    for (size_t i = 0; i < graph_.nodes_.size(); ++i) {
      for (const std::optional<Port>& source : graph_.nodes_[i].sources) {
        if (source) graph_.last_reader_[source->node] = i;
      }
    }
    for (const Tensor& output : outputs) graph_.last_reader_[graph_.port_of(output).node] = graph_.nodes_.size();
  }

 private:
  struct Found {
    Node node;
    bool visited = false;
    size_t depth = 0;
    /// When it first got a depth, which breaks ties.
    size_t turn = 0;
  };
  struct FoundOperation {
    Ref<Layer> layer;
    /// When the walk first met it, which breaks ties; 0 for an input that no output needs.
    size_t turn = 0;
    size_t depth = 0;
  };

  std::optional<Port>& slot_of(const Symbol& symbol) {
    std::vector<std::optional<Port>>& ports = graph_.ports_[symbol.call.get()];
    ports.resize(symbol.call->outputs.size());
    return ports[symbol.index];
  }

  size_t add_node(const std::shared_ptr<const SymbolicCall>& call) {
    const LayerCall* layer_call = as_layer_call(*call);
    const Ref<Layer> layer = layer_call != nullptr ? layer_call->layer() : Ref<Layer>();
    size_t operation = operations_.size();
    if (layer) operation = by_layer_.emplace(layer.get(), operation).first->second;
    if (operation == operations_.size()) operations_.push_back({layer});
    found_.push_back({.node = {.call = call, .operation = operation}});
    return found_.size() - 1;
  }

  void add_input(const Tensor& input) {
    if (!input.defined() || !input.is_symbolic()) fail("its inputs must be symbolic tensors, from Input");
    std::optional<Port>& slot = slot_of(symbol_of(input));
    if (slot) fail("the same tensor is among its inputs twice");
    Ref<layers::InputLayer> layer = layers::InputLayer::of(input);
    const bool from_middle = !layer;
    if (from_middle) layer = layers::InputLayer::from_spec(input.spec());
    const Tensor source = from_middle ? layers::InputLayer::symbol(layer) : input;
    slot = Port{add_node(symbol_of(source).call)};
    graph_.input_layers_.push_back(layer);
  }

  /// The port of a symbolic tensor, whose call becomes a node if it is new.
  Port discover(const Tensor& tensor) {
    const Symbol& symbol = symbol_of(tensor);
    if (const std::optional<Port>& slot = slot_of(symbol)) return *slot;
    if (const auto input = layers::InputLayer::of(tensor)) {
      std::vector<std::string> names;
      for (const auto& layer : graph_.input_layers_) names.push_back(layer->name());
      fail(R"(the graph is disconnected: its outputs need the Input "{}", which is not among its inputs ({}))",
           input->name(), join(names));
    }
    const size_t node = add_node(symbol.call);
    std::vector<std::optional<Port>>& ports = graph_.ports_[symbol.call.get()];
    for (size_t i = 0; i < ports.size(); ++i) {
      if (!ports[i]) ports[i] = Port{node, i};
    }
    return {node, symbol.index};
  }

  /// Depth first, on a stack of its own, since a model may be thousands of layers deep.
  void walk_from(const Tensor& output) {
    if (!output.defined() || !output.is_symbolic()) fail("its outputs must be symbolic tensors, made from its inputs");
    std::vector<size_t> path;
    const auto enter = [&](size_t node) {
      if (std::exchange(found_[node].visited, true)) return;
      size_t& turn = operations_[found_[node].node.operation].turn;
      if (turn == 0) turn = ++turns_;
      path.push_back(node);
    };
    enter(discover(output).node);
    while (!path.empty()) {
      const size_t node = path.back();
      const Tensors& inputs = found_[node].node.call->inputs;
      const size_t next = found_[node].node.sources.size();
      if (next == inputs.size()) {
        finished_.push_back(node);
        path.pop_back();
        continue;
      }
      std::optional<Port> source;
      if (inputs[next].defined() && inputs[next].is_symbolic()) source = discover(inputs[next]);
      found_[node].node.sources.push_back(source);
      if (source) enter(source->node);
    }
  }

  void measure_depths() {
    const auto deepen = [&](Found& found, size_t depth) {
      if (found.turn == 0) found.turn = ++turns_;
      found.depth = std::max(found.depth, depth);
    };
    for (size_t i = finished_.size(); i-- > 0;) {
      Found& found = found_[finished_[i]];
      FoundOperation& operation = operations_[found.node.operation];
      deepen(found, operation.depth);
      operation.depth = found.depth;
      for (const std::optional<Port>& source : found.node.sources) {
        if (source) deepen(found_[source->node], found.depth + 1);
      }
    }
  }

  /// The places of the items, deepest first.
  template <class Item>
  static std::vector<size_t> by_depth(const std::vector<Item>& items) {
    std::vector<size_t> order(items.size());
    std::iota(order.begin(), order.end(), 0);
    std::sort(order.begin(), order.end(), [&](size_t a, size_t b) {
      return std::tie(items[b].depth, items[a].turn, a) < std::tie(items[a].depth, items[b].turn, b);
    });
    return order;
  }

  void sort_into_graph() {
    std::vector<size_t> operation_place(operations_.size());
    for (const size_t old : by_depth(operations_)) {
      operation_place[old] = graph_.operations_.size();
      graph_.operations_.push_back({operations_[old].layer});
    }
    std::vector<size_t> node_place(found_.size());
    const auto renumber = [&](std::vector<std::optional<Port>>& ports) {
      for (std::optional<Port>& port : ports) {
        if (port) port->node = node_place[port->node];
      }
    };
    for (const size_t old : by_depth(found_)) {
      node_place[old] = graph_.nodes_.size();
      Node& node = graph_.nodes_.emplace_back(std::move(found_[old].node));
      renumber(node.sources);
      node.operation = operation_place[node.operation];
      std::vector<size_t>& calls = graph_.operations_[node.operation].nodes;
      node.call_index = calls.size();
      calls.push_back(node_place[old]);
    }
    for (auto& entry : graph_.ports_) renumber(entry.second);
  }

  void check_names() const {
    std::unordered_set<std::string_view> names;
    for (const FoundOperation& operation : operations_) {
      if (operation.layer && !names.insert(operation.layer->name()).second) {
        fail(R"(two of its layers are named "{}": names must differ)", operation.layer->name());
      }
    }
  }

  LayerGraph& graph_;
  std::vector<Found> found_;
  std::vector<FoundOperation> operations_;
  std::unordered_map<const Layer*, size_t> by_layer_;
  /// Each node after those that feed it.
  std::vector<size_t> finished_;
  size_t turns_ = 0;
};

LayerGraph::LayerGraph(TensorTree inputs, TensorTree outputs)
    : inputs_(std::move(inputs)), outputs_(std::move(outputs)) {
  Builder(*this).build();
}

LayerGraph::Port LayerGraph::port_of(const Tensor& tensor) const {
  const Symbol& symbol = symbol_of(tensor);
  const auto found = ports_.find(symbol.call.get());
  const std::optional<Port> port = found == ports_.end() ? std::nullopt : found->second[symbol.index];
  if (!port) fail("the symbolic tensor {} is not part of this model", tensor.spec());
  return *port;
}

bool LayerGraph::is_mask(const Port& port) const {
  const LayerCall* call = as_layer_call(*nodes_[port.node].call);
  return call != nullptr && port.output >= call->output_count();
}

bool LayerGraph::is_passed_mask(const Node& reader, const Port& source) const {
  return is_mask(source) && std::ranges::any_of(reader.sources, [&](const std::optional<Port>& other) {
           return other && other->node == source.node && !is_mask(*other);
         });
}

TensorTree LayerGraph::run(const Tensors& inputs) const {
  if (inputs.size() != input_layers_.size()) fail("expected {} inputs, got {}", input_layers_.size(), inputs.size());
  std::vector<Tensors> values(nodes_.size());
  size_t next = 0;
  inputs_.for_each([&](const Tensor& input) { values[port_of(input).node].push_back(inputs[next++]); });
  for (size_t i = 0; i < nodes_.size(); ++i) {
    if (!values[i].empty()) continue;
    const Node& node = nodes_[i];
    Tensors arguments = node.call->inputs;
    for (size_t k = 0; k < arguments.size(); ++k) {
      if (const std::optional<Port>& source = node.sources[k]) arguments[k] = values[source->node].at(source->output);
    }
    // Eagerly these are whole activations, so none is kept longer than it is needed.
    for (const std::optional<Port>& source : node.sources) {
      if (source && last_reader_[source->node] == i) values[source->node].clear();
    }
    values[i] = node.call->operation->run(arguments);
  }
  return outputs_.map([&](const Tensor& output) {
    const Port port = port_of(output);
    return values[port.node].at(port.output);
  });
}

}  // namespace cornu
