// Scan and cond. Their gradients replay the graph inside them under a tape.

#include <cornu/core/ir/graph.h>
#include <cornu/core/ops/control.h>
#include <cornu/core/primitives/rules.h>
#include <cornu/core/scope.h>
#include <cornu/core/tape.h>

#include <algorithm>
#include <unordered_map>

namespace cornu::ir {
namespace {

TensorSpec stacked(const TensorSpec& spec, int64_t length) {
  Ints dims = spec.shape.dims();
  dims.insert(dims.begin(), length);
  return {dims, spec.dtype};
}

Specs infer_scan(Operands x, const Attributes& attributes) {
  const auto& scan = settings<attr::Scan>(attributes);
  const Specs parameters = scan.body->specs(scan.body->parameters());
  Specs results = scan.body->specs(scan.body->results());
  expect_count(x, parameters.size());
  if (scan.carries + scan.sliced > x.size() || scan.carries > results.size()) fail("the body has too few values");
  for (size_t i = 0; i < x.size(); ++i) {
    const bool sliced = i >= scan.carries && i < scan.carries + scan.sliced;
    if (x[i] != (sliced ? stacked(parameters[i], scan.length) : parameters[i])) {
      fail("operand {} is {}, but the body takes {}", i, x[i], parameters[i]);
    }
    if (i < scan.carries && results[i] != x[i]) fail("carry {} starts as {} and becomes {}", i, x[i], results[i]);
  }
  for (size_t i = scan.carries; i < results.size(); ++i) results[i] = stacked(results[i], scan.length);
  return results;
}

Specs infer_cond(Operands x, const Attributes& attributes) {
  const auto& cond = settings<attr::Cond>(attributes);
  if (x.empty() || x[0] != TensorSpec{{}, DType::Bool}) fail("expected a bool scalar first");
  Specs results = cond.if_true->specs(cond.if_true->results());
  for (const Graph* branch : {cond.if_true.get(), cond.if_false.get()}) {
    if (!std::ranges::equal(x.subspan(1), branch->specs(branch->parameters()))) fail("a branch takes other operands");
    if (branch->specs(branch->results()) != results) fail("the branches return different shapes or types");
  }
  return results;
}

using Reached = std::vector<bool>;

Reached reached_operands(const Attributes& attributes, Reached seeded);

/// The parameters that a gradient can reach from the seeded results. The others must get none rather than zeros, which
/// an infinite slope further back would turn into NaN.
Reached reached_parameters(const Graph& graph, const Reached& seeded) {
  Reached reached(graph.value_count());
  const auto reach = [&](const Values& values, const Reached& which) {
    for (size_t i = 0; i < values.size(); ++i) {
      if (which[i] && is_floating(graph.spec(values[i]).dtype)) reached[values[i]] = true;
    }
  };
  const auto marks_of = [&](const Values& values) {
    Reached marks;
    for (const Value value : values) marks.push_back(reached[value]);
    return marks;
  };
  reach(graph.results(), seeded);
  for (size_t i = graph.nodes().size(); i-- > 0;) {
    const Node& node = graph.nodes()[i];
    const Primitive& primitive = *node.primitive;
    const Reached outputs = marks_of(node.outputs);
    if ((primitive.gradient == nullptr && primitive.decompose == nullptr) || std::ranges::count(outputs, true) == 0)
      continue;
    Reached inputs = primitive.fusion == Fusion::Control ? reached_operands(node.attributes, outputs)
                                                         : Reached(node.inputs.size(), true);
    if (node.op() == Op::Tie) inputs[0] = false;
    reach(node.inputs, inputs);
  }
  return marks_of(graph.parameters());
}

/// The same for the operands of a scan or cond.
Reached reached_operands(const Attributes& attributes, Reached seeded) {
  if (const auto* cond = std::get_if<attr::Cond>(&attributes)) {
    const Reached first = reached_parameters(*cond->if_true, seeded);
    const Reached second = reached_parameters(*cond->if_false, seeded);
    Reached reached{false};
    for (size_t i = 0; i < first.size(); ++i) reached.push_back(first[i] || second[i]);
    return reached;
  }
  const auto& scan = settings<attr::Scan>(attributes);
  Reached reached;
  for (bool grew = true; grew;) {
    grew = false;
    reached = reached_parameters(*scan.body, seeded);
    for (size_t i = 0; i < scan.carries; ++i) {
      if (reached[i] && !seeded[i]) seeded[i] = grew = true;
    }
  }
  return reached;
}

Reached reached_operands(const Backward& b) {
  Reached seeded;
  for (const Tensor& gradient : b.gradients) seeded.push_back(gradient.defined());
  return reached_operands(b.attributes, std::move(seeded));
}

using Saved = std::unordered_map<Value, Tensor>;

/// Applies a graph's nodes again, less its checks. A node whose results are `saved` is only shown to the tapes.
Tensors replay(const Graph& graph, std::span<const Tensor> arguments, const Saved& saved) {
  Tensors values(graph.value_count());
  const auto tensors_of = [&](const Values& list) {
    Tensors tensors;
    for (const Value value : list) tensors.push_back(values[value]);
    return tensors;
  };
  for (size_t i = 0; i < arguments.size(); ++i) values[graph.parameters()[i]] = arguments[i];
  for (const Node& node : graph.nodes()) {
    if (node.outputs.empty()) continue;
    const NameScope layer = NameScope::replacing(node.scope);
    const Tensors inputs = tensors_of(node.inputs);
    Tensors outputs;
    if (std::ranges::all_of(node.outputs, [&](Value value) { return saved.contains(value); })) {
      for (const Value value : node.outputs) outputs.push_back(saved.at(value));
      Tape::on_apply(*node.primitive, inputs, outputs, node.attributes);
    } else {
      outputs = ir::apply(*node.primitive, inputs, node.attributes);
    }
    for (size_t i = 0; i < outputs.size(); ++i) values[node.outputs[i]] = outputs[i];
  }
  return tensors_of(graph.results());
}

Tensor or_zeros(const Tensor& gradient, const TensorSpec& spec) {
  return gradient.defined() ? gradient : prim::full(spec, 0);
}

/// A list with nothing in place of each undefined tensor, and back.
TensorTree sparse_list(std::span<const Tensor> tensors) {
  std::vector<TensorTree> items;
  for (const Tensor& tensor : tensors) items.push_back(tensor.defined() ? TensorTree(tensor) : TensorTree());
  return TensorTree::list(std::move(items));
}
Tensor item_of(const TensorTree& list, size_t i) { return list[i].is_leaf() ? list[i].leaf() : Tensor(); }

/// A scan in the other direction. It carries the gradients of the carries and the sums for the whole operands, and
/// reads the values that the forward scan stacked: each step's carries, and the results of its costly nodes.
Tensors d_scan(const Backward& b) {
  const auto& scan = settings<attr::Scan>(b.attributes);
  const Graph& body = *scan.body;
  const size_t count = b.inputs.size();
  const auto is_sliced = [&](size_t i) { return i >= scan.carries && i < scan.carries + scan.sliced; };

  const Reached reached = reached_operands(b);
  std::vector<bool> wanted(count);
  Tensors sums(count);
  for (size_t i = 0; i < count; ++i) {
    wanted[i] = i < scan.carries ? reached[i] || b.gradients[i].defined() : reached[i] && b.wanted[i];
    if (wanted[i] && !is_sliced(i))
      sums[i] = or_zeros(i < scan.carries ? b.gradients[i] : Tensor(), b.inputs[i].spec());
  }
  const TensorTree rows =
      TensorTree::list({sparse_list(b.inputs.subspan(scan.carries, scan.sliced)),
                        sparse_list(b.outputs.subspan(scan.carries)), sparse_list(b.gradients.subspan(scan.carries))});

  const auto step = [&](const TensorTree& carry, const TensorTree& row) {
    Saved saved;
    Tensors seeds;
    for (size_t i = 0; i < b.outputs.size(); ++i) {
      if (i >= scan.carries) saved.emplace(body.results()[i], row[1][i - scan.carries]);
      seeds.push_back(i < scan.carries ? item_of(carry, i) : item_of(row[2], i - scan.carries));
    }
    Tensors arguments(b.inputs.begin(), b.inputs.end());
    for (size_t i = 0; i < scan.carries + scan.sliced; ++i) {
      arguments[i] = i < scan.carries ? saved.at(body.parameters()[i]) : row[0][i - scan.carries].leaf();
    }
    const Tensors gradients =
        pull_back([&](std::span<const Tensor> x) { return replay(body, x, saved); }, arguments, wanted, seeds);

    Tensors next(count);
    Tensors stacks(count);
    for (size_t i = 0; i < count; ++i) {
      if (!wanted[i]) continue;
      if (i >= scan.carries + scan.sliced) {
        next[i] = gradients[i].defined() ? prim::add(carry[i], gradients[i]) : carry[i].leaf();
      } else {
        (is_sliced(i) ? stacks : next)[i] = or_zeros(gradients[i], arguments[i].spec());
      }
    }
    return ops::ScanResult{sparse_list(next), sparse_list(stacks)};
  };

  const ops::ScanResult result = ops::scan(step, sparse_list(sums), rows, {scan.length, !scan.reverse});
  Tensors gradients(count);
  for (size_t i = 0; i < count; ++i) {
    if (reached[i]) gradients[i] = item_of(is_sliced(i) ? result.ys : result.carry, i);
  }
  return gradients;
}

Tensors d_cond(const Backward& b) {
  const auto& cond = settings<attr::Cond>(b.attributes);
  std::vector<bool> wanted = reached_operands(b);
  for (size_t i = 0; i < wanted.size(); ++i) wanted[i] = wanted[i] && b.wanted[i];
  const auto backward = [&](const Graph& branch) {
    Tensors gradients = pull_back([&](std::span<const Tensor> x) { return replay(branch, x.subspan(1), {}); }, b.inputs,
                                  wanted, b.gradients);
    for (size_t i = 0; i < gradients.size(); ++i) {
      if (wanted[i]) gradients[i] = or_zeros(gradients[i], b.inputs[i].spec());
    }
    return sparse_list(gradients);
  };
  const TensorTree chosen =
      ops::cond(b.inputs[0], [&] { return backward(*cond.if_true); }, [&] { return backward(*cond.if_false); });
  Tensors gradients;
  for (size_t i = 0; i < chosen.size(); ++i) gradients.push_back(item_of(chosen, i));
  return gradients;
}

}  // namespace

std::vector<Primitive> control_primitives() {
  return {{Op::Scan, "scan", Fusion::Control, infer_scan, d_scan},
          {Op::Cond, "cond", Fusion::Control, infer_cond, d_cond}};
}

}  // namespace cornu::ir
