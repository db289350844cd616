#include <cornu/core/passes/passes.h>
#include <cornu/core/passes/rewriter.h>
#include <cornu/core/passes/selecting.h>

#include <algorithm>
#include <unordered_map>

namespace cornu::passes {
namespace {

using ir::Op;

TensorSpec widened(TensorSpec spec) {
  spec.dtype = arithmetic_type(spec.dtype);
  return spec;
}

class HalfWidener {
 public:
  /// The parameters and results of a whole program keep their types. Those of a loop's body or a branch are widened.
  HalfWidener(const ir::Graph& source, bool is_whole) : source_(source), renamed_(source.value_count()) {
    for (const ir::Value value : source.parameters()) {
      const TensorSpec& spec = source.spec(value);
      renamed_[value] = graph_.add_parameter(is_whole ? spec : widened(spec));
    }
    for (const ir::Value value : source.parameters()) {
      const DType dtype = source.spec(value).dtype;
      renamed_[value] = cast(renamed_[value], arithmetic_type(dtype));
      if (is_half(dtype)) exact_in_[renamed_[value]] = dtype;
    }
    for (const ir::Node& node : source.nodes()) widen_node(node);
    ir::Values results;
    for (const ir::Value value : source.results()) {
      results.push_back(is_whole ? cast(renamed_[value], source.spec(value).dtype) : renamed_[value]);
    }
    graph_.set_results(std::move(results));
  }

  ir::Graph take() { return std::move(graph_); }

 private:
  ir::Value cast(ir::Value value, DType dtype) {
    if (graph_.spec(value).dtype == dtype) return value;
    const TensorSpec spec{graph_.spec(value).shape, dtype};
    return graph_.add_node(ir::primitive(Op::Cast), ir::attr::Result{spec}, {value}, {&spec, 1}, scope_)[0];
  }

  bool is_exact_in(ir::Value value, DType half) const {
    const auto found = exact_in_.find(value);
    return found != exact_in_.end() && found->second == half;
  }

  static ir::Attributes widen_attributes(ir::Attributes attributes) {
    const auto widen_region = [](std::shared_ptr<const ir::Graph>& region) {
      region = std::make_shared<const ir::Graph>(HalfWidener(*region, false).take());
    };
    if (auto* result = std::get_if<ir::attr::Result>(&attributes)) result->spec = widened(result->spec);
    if (auto* scan = std::get_if<ir::attr::Scan>(&attributes)) widen_region(scan->body);
    if (auto* cond = std::get_if<ir::attr::Cond>(&attributes)) {
      widen_region(cond->if_true);
      widen_region(cond->if_false);
    }
    if (auto* constant = std::get_if<ir::attr::Constant>(&attributes); constant && is_half(constant->value.dtype())) {
      constant->value = Tensor(constant->value.to_vector<float>(), constant->value.shape());
    }
    return attributes;
  }

  void widen_node(const ir::Node& node) {
    scope_ = node.scope;
    ir::Values inputs;
    for (const ir::Value input : node.inputs) inputs.push_back(renamed_[input]);
    std::vector<TensorSpec> specs = source_.specs(node.outputs);
    std::ranges::transform(specs, specs.begin(), widened);
    const ir::Values outputs =
        node.op() == Op::Cast
            ? ir::Values{cast(inputs[0], specs[0].dtype)}
            : graph_.add_node(*node.primitive, widen_attributes(node.attributes), inputs, specs, scope_);

    // What is only moved about needs no second rounding, even if it was float32 on the way.
    std::erase_if(inputs, [&](ir::Value input) { return !is_floating(graph_.spec(input).dtype); });
    for (const DType half : {DType::Float16, DType::BFloat16}) {
      if (only_selects(node) && std::ranges::all_of(inputs, [&](ir::Value x) { return is_exact_in(x, half); }) &&
          !inputs.empty()) {
        for (const ir::Value output : outputs) exact_in_[output] = half;
      }
    }
    for (size_t i = 0; i < outputs.size(); ++i) {
      const DType dtype = source_.spec(node.outputs[i]).dtype;
      ir::Value& value = renamed_[node.outputs[i]] = outputs[i];
      if (!is_half(dtype) || is_exact_in(value, dtype)) continue;
      if (node.op() != Op::Constant && node.primitive->fusion != ir::Fusion::Control) {
        value = cast(cast(value, dtype), DType::Float32);
      }
      exact_in_[value] = dtype;
    }
  }

  const ir::Graph& source_;
  ir::Graph graph_;
  ir::Values renamed_;
  std::string scope_;
  /// The float32 values of the new graph that a half type is known to hold exactly.
  std::unordered_map<ir::Value, DType> exact_in_;
};

}  // namespace

bool has_halves(const ir::Graph& graph) {
  for (ir::Value value = 0; value < graph.value_count(); ++value) {
    if (is_half(graph.spec(value).dtype)) return true;
  }
  return std::ranges::any_of(graph.nodes(), [](const ir::Node& node) {
    return std::ranges::any_of(ir::regions(node), [](const ir::Graph* region) { return has_halves(*region); });
  });
}

ir::Graph widen_halves(const ir::Graph& graph) { return HalfWidener(graph, true).take(); }

}  // namespace cornu::passes
