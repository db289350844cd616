#include <cornu/core/passes/passes.h>
#include <cornu/core/passes/selecting.h>

#include <algorithm>
#include <bit>

namespace cornu::passes {
namespace {

/// For each of some values, whether bfloat16 is known to hold it exactly.
using Fits = std::vector<bool>;

struct Marked {
  ir::Graph graph;
  Fits results;
};

Marked mark_products(const ir::Graph& source, const Fits& parameters);

bool constant_fits(const Tensor& value) {
  constexpr int64_t kMostToRead = int64_t{1} << 16U;
  return value.dtype() == DType::Float32 && value.numel() <= kMostToRead &&
         std::ranges::all_of(value.to_vector<float>(), [](float x) { return std::bit_cast<uint32_t>(x) << 16U == 0; });
}

Fits mark_region(std::shared_ptr<const ir::Graph>& region, const Fits& parameters) {
  Marked marked = mark_products(*region, parameters);
  region = std::make_shared<const ir::Graph>(std::move(marked.graph));
  return marked.results;
}

/// A carry fits only if it does so at every step.
Fits mark_scan(ir::attr::Scan& scan, Fits operands) {
  Fits results;
  for (bool settled = false; !settled;) {
    results = mark_region(scan.body, operands);
    settled = true;
    for (size_t i = 0; i < scan.carries; ++i) {
      if (operands[i] && !results[i]) settled = false;
      results[i] = operands[i] = operands[i] && results[i];
    }
  }
  return results;
}

Fits mark_cond(ir::attr::Cond& cond, const Fits& operands) {
  const Fits parameters(operands.begin() + 1, operands.end());
  Fits results = mark_region(cond.if_true, parameters);
  const Fits others = mark_region(cond.if_false, parameters);
  for (size_t i = 0; i < results.size(); ++i) results[i] = results[i] && others[i];
  return results;
}

/// Sets the node's attributes, and tells which of its results fit.
Fits mark_node(const ir::Graph& source, ir::Node& node, const Fits& operands) {
  if (auto* scan = std::get_if<ir::attr::Scan>(&node.attributes)) return mark_scan(*scan, operands);
  if (auto* cond = std::get_if<ir::attr::Cond>(&node.attributes)) return mark_cond(*cond, operands);
  bool all_fit = true;
  for (size_t i = 0; i < operands.size(); ++i)
    all_fit &= operands[i] || !is_floating(source.spec(node.inputs[i]).dtype);
  const bool in_float32 = !node.outputs.empty() && source.spec(node.outputs[0]).dtype == DType::Float32;
  bool fits = false;
  switch (node.op()) {
    case ir::Op::MatMul: std::get<ir::attr::MatMul>(node.attributes).fits_bfloat16 = all_fit && in_float32; break;
    case ir::Op::Conv:
    case ir::Op::ConvInputGrad:
    case ir::Op::ConvKernelGrad:
      std::get<ir::attr::Window>(node.attributes).fits_bfloat16 = all_fit && in_float32;
      break;
    case ir::Op::Constant: fits = constant_fits(node.get<ir::attr::Constant>().value); break;
    case ir::Op::Cast: fits = source.spec(node.inputs[0]).dtype == DType::BFloat16; break;
    default: fits = only_selects(node) && all_fit && in_float32;
  }
  Fits results(node.outputs.size(), fits);
  return results;
}

Marked mark_products(const ir::Graph& source, const Fits& parameters) {
  ir::Graph graph;
  ir::Values renamed(source.value_count());
  Fits fits(source.value_count());
  const auto look_up = [](const auto& table, const ir::Values& values) {
    std::remove_cvref_t<decltype(table)> found;
    for (const ir::Value value : values) found.push_back(table[value]);
    return found;
  };
  for (size_t i = 0; i < parameters.size(); ++i) {
    const ir::Value value = source.parameters()[i];
    renamed[value] = graph.add_parameter(source.spec(value));
    fits[value] = parameters[i];
  }
  for (ir::Node node : source.nodes()) {
    const Fits results = mark_node(source, node, look_up(fits, node.inputs));
    const ir::Values outputs = graph.add_node(*node.primitive, node.attributes, look_up(renamed, node.inputs),
                                              source.specs(node.outputs), node.scope);
    for (size_t i = 0; i < outputs.size(); ++i) {
      renamed[node.outputs[i]] = outputs[i];
      fits[node.outputs[i]] = results[i];
    }
  }
  graph.set_results(look_up(renamed, source.results()));
  return {std::move(graph), look_up(fits, source.results())};
}

}  // namespace

ir::Graph find_bfloat16_products(const ir::Graph& graph) {
  return mark_products(graph, Fits(graph.parameters().size())).graph;
}

}  // namespace cornu::passes
