#include <cornu/core/format.h>
#include <cornu/core/ops/op_call.h>
#include <cornu/trainer/compile/outputs.h>
#include <cornu/trainer/models/functional.h>
#include <cornu/trainer/models/layer_graph.h>

#include <algorithm>
#include <unordered_set>

namespace cornu {
namespace {

/// Appends the tensors of `given` in the order of the leaves of `expected`. Dicts bind by key.
void bind_inputs(const TensorTree& expected, const TensorTree& given, Tensors& flat) {
  if (expected.is_leaf()) {
    const TensorTree& one = given.is_list() && given.size() == 1 ? given[0] : given;
    if (!one.is_leaf() || !one.leaf().defined()) fail("expected one tensor for an input, got {}", specs_of(given));
    flat.push_back(one);
  } else if (expected.size() == 1 && given.is_leaf()) {
    bind_inputs(expected[0], given, flat);
  } else if (expected.is_dict()) {
    if (expected.keys() != given.keys()) {
      fail("expected a dict of inputs with the keys ({}), got {}", join(expected.keys()), specs_of(given));
    }
    for (size_t i = 0; i < expected.size(); ++i) bind_inputs(expected[i], given[i], flat);
  } else if (expected.is_list()) {
    if (!given.is_list() || given.size() != expected.size()) {
      fail("expected a list of {} inputs, got {}", expected.size(), specs_of(given));
    }
    for (size_t i = 0; i < expected.size(); ++i) bind_inputs(expected[i], given[i], flat);
  }
}

/// The tensors of a dict whose keys are the Inputs' names.
Tensors bind_by_name(const std::vector<std::string>& names, const TensorTree& given) {
  Tensors flat;
  for (const std::string& name : names) {
    const TensorTree* found = given.find(name);
    if (found == nullptr || given.size() != names.size()) {
      fail("expected inputs named ({}), got ({})", join(names), join(given.keys()));
    }
    bind_inputs(Tensor(), *found, flat);
  }
  return flat;
}

/// The outputs of a node without their masks.
size_t value_count(const SymbolicCall& call) {
  const LayerCall* layer_call = as_layer_call(call);
  return layer_call != nullptr ? layer_call->output_count() : call.outputs.size();
}

/// For each operation that is an op, a name such as "add" or "add_1" that nothing else in the graph has.
std::vector<std::string> name_ops(const LayerGraph& graph) {
  std::unordered_set<std::string> taken;
  for (const LayerGraph::Entry& operation : graph.operations()) {
    if (operation.layer) taken.insert(operation.layer->name());
  }
  std::unordered_map<std::string_view, size_t> repeats;
  std::vector<std::string> names;
  for (const LayerGraph::Entry& operation : graph.operations()) {
    std::string& name = names.emplace_back();
    if (operation.layer) continue;
    const auto* op = dynamic_cast<const ops::OpCall*>(graph.nodes()[operation.nodes.front()].call->operation.get());
    const std::string_view function = op != nullptr ? op->record().name() : "op";
    name = function;
    while (!taken.insert(name).second) name = strformat("{}_{}", function, ++repeats[function]);
  }
  return names;
}

}  // namespace

Functional::Functional(const TensorTree& inputs, const TensorTree& outputs, const LayerOptions& options)
    : Model(options) {
  try {
    graph_ = std::make_shared<const LayerGraph>(inputs, outputs);
  } catch (Error& error) {
    error.add_subject(describe());
    throw;
  }
  op_names_ = name_ops(*graph_);
  set_autocast(false);
  for (const LayerGraph::Entry& operation : graph_->operations()) {
    if (operation.layer) add_layer(operation.layer);
  }
  build_for(specs_of(inputs));
}

const TensorTree& Functional::inputs() const { return graph_->inputs(); }
const TensorTree& Functional::outputs() const { return graph_->outputs(); }

TensorTree Functional::output_of(std::string_view layer_name, size_t call_index) const {
  const Ref<Layer> layer = get_layer(layer_name);
  const auto& operations = graph_->operations();
  const std::vector<size_t>& calls =
      std::ranges::find_if(operations, [&](const auto& entry) { return entry.layer == layer; })->nodes;
  if (call_index >= calls.size()) {
    fail("{} is called {} times in {}, and so has no call {}", layer->describe(), calls.size(), describe(), call_index);
  }
  const Tensors symbols = outputs_of(graph_->nodes()[calls[call_index]].call);
  return symbols.size() == 1 ? TensorTree(symbols.front()) : TensorTree(symbols);
}

std::string Functional::operation_name(size_t operation) const {
  if (const Ref<Layer>& layer = graph_->operations().at(operation).layer) return layer->name();
  return op_names_[operation];
}

std::vector<std::string> Functional::input_names() const {
  std::vector<std::string> names;
  for (const auto& layer : graph_->input_layers()) names.push_back(layer->name());
  return inputs().is_dict() ? leaf_names(inputs(), names) : names;
}

std::vector<std::string> Functional::output_names() const {
  std::vector<std::string> names;
  outputs().for_each([&](const Tensor& output) {
    names.push_back(operation_name(graph_->nodes()[graph_->port_of(output).node].operation));
  });
  return leaf_names(outputs(), names);
}

TensorTree Functional::call(const TensorTree& inputs, const CallOptions& /*options*/) {
  Tensors flat;
  if (inputs.is_dict() && !graph_->inputs().is_dict()) {
    flat = bind_by_name(input_names(), inputs);
  } else {
    bind_inputs(graph_->inputs(), inputs, flat);
  }
  for (size_t i = 0; i < flat.size(); ++i) flat[i] = graph_->input_layers()[i](flat[i]).leaf();
  TensorTree outputs = graph_->run(flat);
  // As in Keras, a list of one output is that output.
  if (outputs.is_list() && outputs.size() == 1) return outputs[0];
  return outputs;
}

std::vector<Model::SummaryRow> Functional::summary_rows() const {
  std::vector<SummaryRow> rows;
  for (const LayerGraph::Entry& operation : graph_->operations()) {
    SummaryRow row{operation_name(rows.size()), operation.layer};
    const SymbolicCall& first = *graph_->nodes()[operation.nodes.front()].call;
    std::vector<TensorSpec> specs = first.outputs;
    specs.resize(value_count(first));
    row.outputs = specs;
    for (const size_t node : operation.nodes) {
      for (const auto& source : graph_->nodes()[node].sources) {
        if (!source || graph_->is_passed_mask(graph_->nodes()[node], *source)) continue;
        row.sources.push_back(operation_name(graph_->nodes()[source->node].operation));
      }
    }
    rows.push_back(std::move(row));
  }
  return rows;
}

}  // namespace cornu
