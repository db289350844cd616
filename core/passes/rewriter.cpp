#include <cornu/core/passes/rewriter.h>
#include <cornu/core/trace.h>

namespace cornu::passes {

ir::Graph Rewriter::run(const ir::Graph& source, Rule rule, Pass inner) {
  Rewriter rewriter(rule, inner);
  ir::Values parameters;
  for (const ir::Value value : source.parameters())
    parameters.push_back(rewriter.graph_.add_parameter(source.spec(value)));
  rewriter.graph_.set_results(rewriter.splice(source, parameters));
  return std::move(rewriter.graph_);
}

ir::Values Rewriter::splice(const ir::Graph& source, const ir::Values& arguments) {
  ir::Values renamed(source.value_count());
  const auto rename = [&](ir::Values values) {
    for (ir::Value& value : values) value = renamed[value];
    return values;
  };
  const auto rewrite = [&](std::shared_ptr<const ir::Graph>& region) {
    region = std::make_shared<const ir::Graph>(inner_(*region));
  };
  for (size_t i = 0; i < arguments.size(); ++i) renamed[source.parameters()[i]] = arguments[i];
  ++depth_;
  for (const ir::Node& node : source.nodes()) {
    if (depth_ == 1) scope_ = node.scope;  // What replaces a node keeps its layer's name.
    Draft draft{node.primitive, node.attributes, rename(node.inputs), source.specs(node.outputs)};
    if (auto* scan = std::get_if<ir::attr::Scan>(&draft.attributes)) rewrite(scan->body);
    if (auto* cond = std::get_if<ir::attr::Cond>(&draft.attributes)) {
      rewrite(cond->if_true);
      rewrite(cond->if_false);
    }
    const ir::Values results = offer(draft);
    for (size_t i = 0; i < results.size(); ++i) renamed[node.outputs[i]] = results[i];
  }
  --depth_;
  return rename(source.results());
}

const ir::Node* Rewriter::match(ir::Value value, ir::Op op) const {
  const ir::Node* node = graph_.producer(value);
  return node != nullptr && node->op() == op ? node : nullptr;
}

ir::Values Rewriter::keep(const Draft& draft) {
  return graph_.add_node(*draft.primitive, draft.attributes, draft.inputs, draft.outputs, scope_);
}

ir::Values Rewriter::offer(const Draft& draft) {
  Replacement replacement = rule_(*this, draft);
  return replacement ? std::move(*replacement) : keep(draft);
}

ir::Value Rewriter::emit(ir::Op op, ir::Values inputs, ir::Attributes attributes) {
  std::vector<TensorSpec> outputs = infer_results(ir::primitive(op), graph_.specs(inputs), attributes);
  return offer({&ir::primitive(op), std::move(attributes), std::move(inputs), std::move(outputs)})[0];
}

ir::Value Rewriter::constant(const Tensor& value) { return emit(ir::Op::Constant, {}, ir::attr::Constant{value}); }

ir::Value Rewriter::reshape(ir::Value value, const Shape& shape) {
  const TensorSpec from = spec(value);
  return from.shape == shape ? value : emit(ir::Op::Reshape, {value}, ir::attr::Result{{shape, from.dtype}});
}

ir::Value Rewriter::broadcast(ir::Value value, const Shape& shape) {
  const TensorSpec from = spec(value);
  return from.shape == shape ? value : emit(ir::Op::Broadcast, {value}, ir::attr::Result{{shape, from.dtype}});
}

}  // namespace cornu::passes
