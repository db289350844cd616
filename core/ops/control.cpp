#include <cornu/core/format.h>
#include <cornu/core/fused.h>
#include <cornu/core/ops/control.h>
#include <cornu/core/ops/creation.h>
#include <cornu/core/ops/fused_scan.h>
#include <cornu/core/primitives/build.h>
#include <cornu/core/scope.h>
#include <cornu/core/tensor_impl.h>
#include <cornu/core/thread_state.h>
#include <cornu/core/trace.h>

#include <algorithm>
#include <array>

namespace cornu::ops {
namespace {

using ScanBody = FunctionRef<ScanResult(const TensorTree&, const TensorTree&)>;

TensorSpec row_spec(const Tensor& x) { return {Ints(x.shape().begin() + 1, x.shape().end()), x.dtype()}; }

Shape with_rows(int64_t rows, const Shape& shape) {
  Ints dims = shape.dims();
  dims.insert(dims.begin(), rows);
  return dims;
}

int64_t scan_length(const TensorTree& xs, std::optional<int64_t> length) {
  xs.for_each([&](const Tensor& x) {
    if (x.rank() == 0) fail("scan: expected xs to have a first axis to go along, got a scalar");
    if (length && *length != x.dim(0)) fail("scan: expected {} steps in all of xs, got shape {}", *length, x.shape());
    length = x.dim(0);
  });
  if (!length || *length < 0) fail("scan: expected xs, or a length of 0 or more");
  return *length;
}

void expect_same_specs(std::string_view what, const TensorTree& first, const TensorTree& second) {
  if (specs_of(first) != specs_of(second)) fail("{}, got {} and then {}", what, specs_of(first), specs_of(second));
}

/// What a traced loop or branch would hand on: a number has a fixed type, and masks and logits stay behind.
TensorTree bare_values(const TensorTree& tree) {
  return tree.map([](const Tensor& x) {
    return (x.is_literal() ? detached(x) : x).with_mask({}).with_logits({}, LogitsOf::Softmax);
  });
}

ScanResult scan_eagerly(ScanBody body, const TensorTree& init, const TensorTree& xs, int64_t length, bool reverse) {
  std::vector<Tensors> rows;
  xs.for_each([&](const Tensor& x) {
    rows.push_back(ir::apply(ir::primitive(ir::Op::Split), {&x, 1}, ir::attr::Pieces{0, Ints(length, 1)}));
  });
  ScanResult state{bare_values(init), {}};
  std::vector<Tensors> stacks;
  for (int64_t step = 0; step < length; ++step) {
    const int64_t at = reverse ? length - 1 - step : step;
    ScanResult next = body(state.carry, xs.map([&, i = size_t{0}](const Tensor& x) mutable {
      return prim::reshape(rows[i++][at], row_spec(x).shape);
    }));
    expect_same_specs("scan: expected the carry to keep its form", init, next.carry);
    if (step > 0) expect_same_specs("scan: expected outputs of one form", state.ys, next.ys);
    state = {bare_values(next.carry), std::move(next.ys)};
    const Tensors ys = state.ys.flatten();
    stacks.resize(ys.size(), Tensors(length));
    for (size_t i = 0; i < ys.size(); ++i) stacks[i][at] = prim::reshape(ys[i], with_rows(1, ys[i].shape()));
  }
  state.ys = state.ys.map([&, i = size_t{0}](const Tensor&) mutable { return prim::concat(stacks[i++], 0); });
  return state;
}

/// With no step to take, the body is traced only to learn the form of its outputs.
ScanResult scan_nothing(ScanBody body, const TensorTree& init, const TensorTree& xs) {
  Trace root(Trace::Kind::Root);
  Trace region(Trace::Kind::Region);
  const TensorTree carry = init.map([&](const Tensor& x) { return region.add_parameter(x.spec()); });
  const ScanResult step = body(carry, xs.map([&](const Tensor& x) { return region.add_parameter(row_spec(x)); }));
  expect_same_specs("scan: expected the carry to keep its form", init, step.carry);
  return {bare_values(init), step.ys.map([](const Tensor& y) {
            return Tensor::adopt(Buffer::allocate(0), {with_rows(0, y.shape()), y.dtype()});
          })};
}

/// A node's operands beside the parameters that stand for them in its region.
struct Bindings {
  Tensors operands;
  ir::Values parameters;

  void add(const Tensor& operand, ir::Value parameter) {
    operands.push_back(operand);
    parameters.push_back(parameter);
  }
  void add(const TensorTree& outer, const TensorTree& inner) {
    outer.for_each([&](const Tensor& operand) { operands.push_back(operand); });
    inner.for_each([&](const Tensor& parameter) { parameters.push_back(parameter.impl().value); });
  }
};

ScanResult scan_traced(ScanBody body, const TensorTree& init, const TensorTree& xs, int64_t length, bool reverse) {
  Trace region(Trace::Kind::Region);
  const TensorTree carry = init.map([&](const Tensor& x) { return region.add_parameter(x.spec()); });
  const TensorTree row = xs.map([&](const Tensor& x) { return region.add_parameter(row_spec(x)); });
  const ScanResult step = body(carry, row);
  expect_same_specs("scan: expected the carry to keep its form", init, step.carry);
  ir::Values results = region.values_of(step.carry.flatten());
  const ir::Values ys = region.values_of(step.ys.flatten());
  auto graph = std::make_shared<ir::Graph>(region.finish());

  const AutocastScope as_stored(DType::Float32);  // The body rounds what it reads itself.
  // A variable that the body writes is one more carry.
  Bindings bindings;
  bindings.add(init, carry);
  const size_t user_carries = bindings.operands.size();
  for (const Trace::VariableUse& use : region.variables()) {
    if (!use.written.defined()) continue;
    bindings.add(use.variable.value(), use.entry.impl().value);
    results.push_back(use.written.impl().value);
  }
  const size_t carries = bindings.operands.size();
  bindings.add(xs, row);
  const size_t sliced = bindings.operands.size() - carries;
  for (const Trace::VariableUse& use : region.variables()) {
    if (!use.written.defined()) bindings.add(detached(use.variable.value()), use.entry.impl().value);
    if (use.source.defined()) bindings.add(use.variable.value(), use.source.impl().value);
  }
  for (const Trace::Capture& capture : region.captures()) bindings.add(capture.outer, capture.parameter);

  // What a gradient would need is stacked as well: the carries, and whatever is costly to compute again. If no
  // gradient is taken, these are dead code.
  results.insert(results.end(), ys.begin(), ys.end());
  results.insert(results.end(), bindings.parameters.begin(),
                 bindings.parameters.begin() + static_cast<int64_t>(carries));
  for (const ir::Node& node : graph->nodes()) {
    const bool costly = node.primitive->fusion == ir::Fusion::Routine || node.primitive->fusion == ir::Fusion::Control;
    if (costly) results.insert(results.end(), node.outputs.begin(), node.outputs.end());
  }
  graph->set_parameters(bindings.parameters);
  graph->set_results(std::move(results));

  const Tensors outputs = ir::apply(ir::primitive(ir::Op::Scan), bindings.operands,
                                    ir::attr::Scan{graph, carries, sliced, length, reverse});
  size_t next = user_carries;
  for (const Trace::VariableUse& use : region.variables()) {
    if (use.written.defined()) use.variable.assign(outputs[next++]);
  }
  return {init.unflatten(std::span(outputs).first(user_carries)),
          step.ys.unflatten(std::span(outputs).subspan(carries, ys.size()))};
}

/// One side of a cond, traced.
struct TracedBranch {
  explicit TracedBranch(FunctionRef<TensorTree()> function) {
    Trace region(Trace::Kind::Region);
    outputs = function();
    results = region.values_of(outputs.flatten());
    graph = std::make_shared<ir::Graph>(region.finish());
    captures = region.captures();
    variables = region.variables();
  }

  TensorTree outputs;
  ir::Values results;
  ir::Values parameters;
  std::shared_ptr<ir::Graph> graph;
  std::vector<Trace::Capture> captures;
  std::vector<Trace::VariableUse> variables;
};

TensorTree cond_traced(const Tensor& predicate, std::array<TracedBranch, 2> branches) {
  expect_same_specs("cond: expected both branches to return one form", branches[0].outputs, branches[1].outputs);
  const size_t user_outputs = branches[0].results.size();

  // Both branches take every operand; each ignores those that were added for the other.
  Tensors operands{predicate};
  const auto bind = [&](size_t side, const Tensor& operand, ir::Value parameter) {
    operands.push_back(operand);
    branches[side].parameters.push_back(parameter);
    branches[1 - side].parameters.push_back(branches[1 - side].graph->add_parameter(operand.spec()));
  };
  const AutocastScope as_stored(DType::Float32);  // The branches round what they read themselves.
  Variables written;
  for (size_t side = 0; side < 2; ++side) {
    TracedBranch& other = branches[1 - side];
    for (const Trace::Capture& capture : branches[side].captures) bind(side, capture.outer, capture.parameter);
    for (const Trace::VariableUse& use : branches[side].variables) {
      if (use.source.defined()) bind(side, use.variable.value(), use.source.impl().value);
      bind(side, detached(use.variable.value()), use.entry.impl().value);
      if (!use.written.defined() || std::ranges::count(written, use.variable) != 0) continue;
      const auto twin = std::ranges::find(other.variables, use.variable, &Trace::VariableUse::variable);
      const bool both_write = twin != other.variables.end() && twin->written.defined();
      written.push_back(use.variable);
      branches[side].results.push_back(use.written.impl().value);
      other.results.push_back(both_write ? twin->written.impl().value : other.parameters.back());
    }
  }
  for (const TracedBranch& branch : branches) {
    branch.graph->set_parameters(branch.parameters);
    branch.graph->set_results(branch.results);
  }

  const Tensors outputs =
      ir::apply(ir::primitive(ir::Op::Cond), operands, ir::attr::Cond{branches[0].graph, branches[1].graph});
  for (size_t i = 0; i < written.size(); ++i) written[i].assign(outputs[user_outputs + i]);
  return branches[0].outputs.unflatten(std::span(outputs).first(user_outputs));
}

}  // namespace

ScanResult scan(ScanBody body, const TensorTree& init, const TensorTree& xs, const ScanOptions& options) {
  const int64_t length = scan_length(xs, options.length);
  if (length == 0) return scan_nothing(body, init, xs);
  if (is_tracing()) return scan_traced(body, init, xs, length, options.reverse);
  return scan_eagerly(body, init, xs, length, options.reverse);
}

ScanResult fused_scan(ScanBody body, const TensorTree& init, const TensorTree& xs, const ScanOptions& options) {
  const int64_t length = scan_length(xs, options.length);
  if (length == 0 || !fuses_eagerly()) return scan(body, init, xs, options);
  if (thread_state().tape != nullptr) return scan_traced(body, init, xs, length, options.reverse);
  // Inside a larger op, what only a gradient would need is never stored.
  TensorTree form;
  const auto loop = [&](std::span<const Tensor> /*none*/) {
    const ScanResult result = scan(body, init, xs, options);
    form = TensorTree::list({result.carry, result.ys});
    return form.flatten();
  };
  const Tensors values = fused(loop, {});
  const TensorTree result = form.unflatten(values);
  return {result[0], result[1]};
}

TensorTree map(FunctionRef<TensorTree(const TensorTree&)> function, const TensorTree& xs) {
  return scan([&](const TensorTree& /*carry*/, const TensorTree& x) { return ScanResult{{}, function(x)}; }, {}, xs).ys;
}

TensorTree fori_loop(int64_t lower, int64_t upper, FunctionRef<TensorTree(const Tensor&, const TensorTree&)> body,
                     const TensorTree& init_val) {
  const auto step = [&](const TensorTree& value, const TensorTree& i) { return ScanResult{body(i, value)}; };
  return scan(step, init_val, arange(lower, upper)).carry;
}

TensorTree cond(const Tensor& predicate, FunctionRef<TensorTree()> if_true, FunctionRef<TensorTree()> if_false) {
  if (predicate.dtype() != DType::Bool || predicate.numel() != 1) {
    fail("cond: expected one bool as the predicate, got {}", predicate.spec());
  }
  if (!is_tracing()) return bare_values(predicate.item<bool>() ? if_true() : if_false());
  return cond_traced(prim::reshape(predicate, {}), {TracedBranch(if_true), TracedBranch(if_false)});
}

}  // namespace cornu::ops
