#include <cornu/core/backend.h>
#include <cornu/core/fused.h>
#include <cornu/core/scope.h>
#include <cornu/core/tensor_impl.h>
#include <cornu/core/thread_state.h>
#include <cornu/core/trace.h>

namespace cornu {
namespace {

const ir::Graph& called_graph(const ir::Attributes& attributes) { return *std::get<ir::attr::Call>(attributes).body; }

std::vector<TensorSpec> infer_call(std::span<const TensorSpec> /*inputs*/, const ir::Attributes& attributes) {
  return called_graph(attributes).specs(called_graph(attributes).results());
}

Tensors decompose_call(std::span<const Tensor> inputs, const ir::Attributes& attributes) {
  const ir::Graph& graph = called_graph(attributes);
  Tensors values(graph.value_count());
  const auto tensors_of = [&](const ir::Values& list) {
    Tensors tensors;
    for (const ir::Value value : list) tensors.push_back(values[value]);
    return tensors;
  };
  for (size_t i = 0; i < inputs.size(); ++i) values[graph.parameters()[i]] = inputs[i];
  for (const ir::Node& node : graph.nodes()) {
    const NameScope layer = NameScope::replacing(node.scope);
    const Tensors outputs = ir::apply(*node.primitive, tensors_of(node.inputs), node.attributes);
    for (size_t i = 0; i < outputs.size(); ++i) values[node.outputs[i]] = outputs[i];
  }
  return tensors_of(graph.results());
}

constexpr ir::Primitive kCallNode{.name = "call", .infer = infer_call, .decompose = decompose_call};

}  // namespace

bool fuses_eagerly() { return thread_state().trace == nullptr && current_backend().device() == nullptr; }

Tensors fused(FlatFunction function, std::span<const Tensor> inputs) {
  if (!fuses_eagerly()) return function(inputs);
  Tensors operands;
  ir::Values parameters;
  const auto bind = [&](const Tensor& operand, ir::Value parameter) {
    operands.push_back(operand);
    parameters.push_back(parameter);
  };

  Trace region(Trace::Kind::Region);
  Tensors arguments(inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!inputs[i].defined()) continue;
    arguments[i] = region.add_parameter(inputs[i].spec());
    bind(inputs[i], arguments[i].impl().value);
  }
  Tensors results = function(arguments);
  ir::Values values;
  for (const Tensor& result : results) {
    if (result.defined()) values.push_back(region.value_of(result));
  }
  auto graph = std::make_shared<ir::Graph>(region.finish());

  const AutocastScope as_stored(DType::Float32);  // The function rounds what it reads itself.
  for (const Trace::Capture& capture : region.captures()) bind(capture.outer, capture.parameter);
  for (const Trace::VariableUse& use : region.variables()) {
    // Only a tape would keep the operands.
    const Tensor value = thread_state().tape == nullptr ? borrowed_value(use.variable) : use.variable.value();
    bind(detached(value), use.entry.impl().value);
    if (use.source.defined()) bind(value, use.source.impl().value);
    if (use.written.defined()) values.push_back(use.written.impl().value);
  }
  graph->set_parameters(std::move(parameters));
  graph->set_results(std::move(values));

  const Tensors outputs = ir::apply(kCallNode, operands, ir::attr::Call{graph});
  size_t next = 0;
  for (Tensor& result : results) {
    if (result.defined()) result = outputs[next++];
  }
  for (const Trace::VariableUse& use : region.variables()) {
    if (use.written.defined()) use.variable.assign(outputs[next++]);
  }
  return results;
}

}  // namespace cornu
