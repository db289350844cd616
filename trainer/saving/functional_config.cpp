// A Functional model as Keras saves it: an entry for each layer and op, with its calls. A tensor is named by its
// history, `[entry name, call, output]`.

#include <cornu/core/ops/op_call.h>
#include <cornu/trainer/models/functional.h>
#include <cornu/trainer/models/layer_graph.h>
#include <cornu/trainer/saving/errors.h>
#include <cornu/trainer/saving/layer_config.h>
#include <cornu/trainer/saving/node_config.h>
#include <cornu/trainer/tree_config.h>

#include <algorithm>
#include <unordered_set>

namespace cornu {
namespace saving {
namespace {

const Registration kFunctionalClass([] { register_builtin<Functional>("keras.src.models.functional", "Functional"); });

/// In `output_layers`, and only there, Keras counts a nested Functional's calls from 1.
size_t first_call_in_outputs(const Ref<Layer>& layer) { return layer.as<Functional>() ? 1 : 0; }

class GraphWriter {
 public:
  explicit GraphWriter(const Functional& model) : graph_(&model.graph()), writer_(model) {
    std::unordered_set<std::string> taken;
    for (const LayerGraph::Entry& entry : graph_->operations()) {
      if (entry.layer) taken.insert(entry.layer->name());
    }
    for (const LayerGraph::Entry& entry : graph_->operations()) {
      std::string name = model.operation_name(names_.size());
      while (!entry.layer && !taken.insert(name).second) name += '_';
      names_.push_back(std::move(name));
    }
  }

  Config entries() const {
    Config list = Config::list();
    for (size_t i = 0; i < names_.size(); ++i) list.push_back(entry(graph_->operations()[i], names_[i]));
    return list;
  }

  Config ends(const TensorTree& tensors) const {
    return write_tree(tensors, [&](const Tensor& tensor) { return history(tensor, true); });
  }

 private:
  Config history(const Tensor& tensor, bool at_end) const {
    const LayerGraph::Port port = graph_->port_of(tensor);
    const LayerGraph::Node& node = graph_->nodes()[port.node];
    const Ref<Layer>& layer = graph_->operations()[node.operation].layer;
    if (layer && port.output >= as_layer_call(*node.call)->output_count()) {
      fail<StateError>(
          "the mask of {} is used as a tensor, which Keras's format can't express. Compute that mask with ops instead, "
          "as in not_equal(ids, 0)",
          layer->describe());
    }
    return Config::list(
        {names_[node.operation], node.call_index + (at_end ? first_call_in_outputs(layer) : 0), port.output});
  }

  Config entry(const LayerGraph::Entry& operation, const std::string& name) const {
    const auto write_tensor = [&](const Tensor& tensor) {
      return tensor.is_symbolic() ? write_symbolic(tensor.spec(), history(tensor, false)) : write_constant(tensor);
    };
    Config object = operation.layer ? writer_.write(*operation.layer) : Config();
    Config nodes = Config::list();
    for (const size_t node : operation.nodes) {
      const SymbolicCall& call = *graph_->nodes()[node].call;
      if (const auto* op = dynamic_cast<const ops::OpCall*>(call.operation.get())) {
        object = op_object(*op, name);
        nodes.push_back(op->node(call.inputs, write_tensor));
      } else if (!operation.layer) {
        fail<StateError>(R"("{}" is neither a layer nor one of Keras's ops: put it in a layer)", name);
      } else if (!call.inputs.empty()) {
        nodes.push_back(write_layer_node(call, write_tensor));
      }
    }
    object.set("name", name);
    object.set("inbound_nodes", std::move(nodes));
    return object;
  }

  static Config op_object(const ops::OpCall& op, const std::string& name) {
    Config config = op.config();
    config.set("name", name);
    return Config::dict({{"module", op.record().module()},
                         {"class_name", op.record().class_name()},
                         {"config", config},
                         {"registered_name", op.record().class_name()}});
  }

  const LayerGraph* graph_;
  LayerWriter writer_;
  std::vector<std::string> names_;
};

/// Makes the saved calls again, each once the calls that feed it are made: the file may have them in any order.
class GraphReader {
 public:
  GraphReader(const Config& entries, const LayerReader& reader) {
    for (const Config& object : entries.items()) add_entry(object, reader);
    for (size_t i = 0; i < calls_.size(); ++i) {
      if (calls_[i].node == nullptr) continue;
      about(subject_of(calls_[i]), [&] {
        link(i, (*calls_[i].node)["args"]);
        if (const Config* kwargs = calls_[i].node->find("kwargs")) link(i, *kwargs);
        // A call on constants alone would be computed here and now, at a cost that the file would choose.
        if (calls_[i].waits_for == 0) fail("its call takes no tensor of the model");
      });
    }
  }

  uint64_t total_calls() const { return total_calls_; }

  void replay() {
    std::vector<size_t> ready;
    for (size_t i = 0; i < calls_.size(); ++i) {
      if (calls_[i].waits_for == 0) ready.push_back(i);
    }
    for (size_t next = 0; next < ready.size(); ++next) {
      Call& call = calls_[ready[next]];
      call.outputs = run(call);
      for (const size_t reader : call.readers) {
        if (--calls_[reader].waits_for == 0) ready.push_back(reader);
      }
    }
    const auto stuck = std::ranges::find_if(calls_, [](const Call& call) { return call.waits_for != 0; });
    if (stuck != calls_.end()) fail("its graph has a cycle, at or before {}", subject_of(*stuck));
  }

  TensorTree ends(const Config& histories) const {
    return read_tree<Tensor>(histories, starts_with_string,
                             [&](const Config& history) { return tensor_at(history, true); });
  }

  /// The name that the file has for each of the graph's ops, by its place in `operations()`.
  std::vector<std::string> op_names(const LayerGraph& graph) const {
    std::unordered_map<const SymbolicCall*, std::string_view> by_call;
    for (const Call& call : calls_) {
      const bool recorded = !call.outputs.empty() && call.outputs.front().is_symbolic();
      if (recorded) by_call.emplace(symbol_of(call.outputs.front()).call.get(), entries_[call.entry].name);
    }
    std::vector<std::string> names(graph.operations().size());
    for (const LayerGraph::Node& node : graph.nodes()) {
      if (!graph.operations()[node.operation].layer) names[node.operation] = by_call[node.call.get()];
    }
    return names;
  }

 private:
  struct Entry {
    std::string_view name;
    const Config* object;
    /// One of these two.
    Ref<Layer> layer = {};
    const ops::OpRecord* op = nullptr;
    /// Its run of `calls_`.
    size_t first_call = 0;
    size_t call_count = 0;
  };
  struct Call {
    size_t entry;
    /// Null for an input.
    const Config* node;
    size_t waits_for = 0;
    std::vector<size_t> readers = {};
    Tensors outputs = {};
  };

  /// Null for a layer. Ops and layers share names such as Add, so the module decides.
  static const ops::OpRecord* op_of(const Config& object) {
    const Config* module = object.find("module");
    if (module == nullptr || !module->is_string()) return nullptr;
    const ops::OpRecord* op = ops::find_op(module->as_string(), object["class_name"].as_string());
    if (op == nullptr && module->as_string().starts_with("keras.src.ops.")) {
      fail("unknown op {} of module {}", object["class_name"], *module);
    }
    return op;
  }

  void add_entry(const Config& object, const LayerReader& reader) {
    Entry entry{
        .name = object["name"].as_string(), .object = &object, .op = op_of(object), .first_call = calls_.size()};
    if (!by_name_.emplace(entry.name, entries_.size()).second) fail(R"(two of its layers are named "{}")", entry.name);
    if (entry.op == nullptr) entry.layer = reader.read(object);
    const std::vector<Config>& nodes = object["inbound_nodes"].items();
    if (entry.layer.as<layers::InputLayer>()) {
      if (!nodes.empty()) fail(R"(the input "{}" has inputs of its own)", entry.name);
      calls_.push_back({entries_.size(), nullptr});
    }
    for (const Config& node : nodes) calls_.push_back({entries_.size(), &node});
    entry.call_count = calls_.size() - entry.first_call;
    reader.count_calls(entry.layer.get(), entry.call_count, total_calls_);
    entries_.push_back(std::move(entry));
  }

  std::string subject_of(const Call& call) const {
    const Entry& entry = entries_[call.entry];
    return entry.layer ? entry.layer->describe() : strformat(R"(the op "{}")", entry.name);
  }

  size_t call_at(const Config& history, bool at_end) const {
    if (!starts_with_string(history) || history.items().size() != 3) {
      fail("expected [layer, call, output] for a tensor, got {}", history);
    }
    const auto found = by_name_.find(history.items()[0].as_string());
    if (found == by_name_.end()) fail("the tensor {} is from a layer that the model lacks", history);
    const Entry& entry = entries_[found->second];
    const size_t call = read_config<size_t>(history.items()[1]) - (at_end ? first_call_in_outputs(entry.layer) : 0);
    if (call >= entry.call_count) fail("the tensor {} is from a call that the model lacks", history);
    return entry.first_call + call;
  }

  Tensor tensor_at(const Config& history, bool at_end) const {
    const Tensors& outputs = calls_[call_at(history, at_end)].outputs;
    const auto output = read_config<size_t>(history.items()[2]);
    if (output >= outputs.size()) fail("the tensor {} is from a call with {} outputs", history, outputs.size());
    return outputs[output];
  }

  /// Makes a call wait for each tensor in `value`.
  void link(size_t call, const Config& value) {
    if (const Config* history = history_of(value)) {
      calls_[call_at(*history, false)].readers.push_back(call);
      ++calls_[call].waits_for;
    } else if (value.is_list() || value.is_dict()) {
      for (const Config& item : value.items()) link(call, item);
    }
  }

  Tensors run(const Call& call) const {
    const Entry& entry = entries_[call.entry];
    if (call.node == nullptr) return {layers::InputLayer::symbol(entry.layer.as<layers::InputLayer>())};
    const auto read_tensor = [&](const Config& value) {
      const Config* history = history_of(value);
      return history != nullptr ? tensor_at(*history, false) : read_constant(value);
    };
    if (entry.op != nullptr) {
      return about(subject_of(call),
                   [&] { return entry.op->replay((*entry.object)["config"], *call.node, read_tensor); });
    }
    const LayerCall::Arguments arguments =
        about(subject_of(call), [&] { return read_layer_node(*entry.layer, *call.node, read_tensor); });
    return entry.layer(arguments.inputs, arguments.options).flatten();
  }

  std::vector<Entry> entries_;
  std::unordered_map<std::string_view, size_t> by_name_;
  std::vector<Call> calls_;
  uint64_t total_calls_ = 1;
};

}  // namespace
}  // namespace saving

Config Functional::get_config() const {
  Config config = Layer::get_config();
  if (typeid(*this) != typeid(Functional)) return config;
  const saving::GraphWriter writer(*this);
  config.set("layers", writer.entries());
  config.set("input_layers", writer.ends(inputs()));
  config.set("output_layers", writer.ends(outputs()));
  return config;
}

Ref<Functional> Functional::from_config(const Config& config) {
  auto options = saving::read_model_options(config, {"layers", "input_layers", "output_layers"});
  const bool trainable = std::exchange(options.trainable, true);
  const saving::LayerReader reader;
  saving::GraphReader saved(config["layers"], reader);
  saved.replay();
  const auto model = make<Functional>(saved.ends(config["input_layers"]), saved.ends(config["output_layers"]), options);
  model->op_names_ = saved.op_names(model->graph());
  reader.note_calls(model, saved.total_calls());
  if (!trainable) saving::freeze_alone(*model);
  return model;
}

}  // namespace cornu
