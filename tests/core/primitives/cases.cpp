#include "tests/core/primitives/cases.h"

#include <cornu/core/format.h>
#include <cornu/core/ir/graph.h>
#include <cornu/core/tree.h>

#include <algorithm>

namespace cornu::testing {
namespace {

using ir::Op;

/// A graph that applies a primitive to two parameters, and returns that. A loop's body returns it again
/// and then its first parameter, since the gradient of a scan needs each step's carry among the stacked results.
std::shared_ptr<const ir::Graph> binary_graph(Op op, const TensorSpec& spec, bool is_loop_body) {
  auto graph = std::make_shared<ir::Graph>();
  const ir::Values parameters{graph->add_parameter(spec), graph->add_parameter(spec)};
  const ir::Value result = graph->add_node(ir::primitive(op), {}, parameters, {&spec, 1}, "").front();
  graph->set_results(is_loop_body ? ir::Values{result, result, parameters.front()} : ir::Values{result});
  return graph;
}

}  // namespace

Tensor Given::as(DType tested) const {
  const TensorSpec spec{shape, dtype.value_or(tested)};
  if (std::ssize(values) != shape.numel()) fail("a table gives {} values for the shape {}", values.size(), shape);
  const Buffer buffer = Buffer::allocate(spec.bytes());
  with_type(spec.dtype, [&]<class T>(T) {
    for (size_t i = 0; i < values.size(); ++i) buffer.as<T>()[i] = static_cast<T>(values[i]);
  });
  return Tensor::adopt(buffer, spec);
}

Tensors Sample::draw(DType tested) const {
  Tensors tensors;
  for (const Drawn& operand : operands) {
    const auto seed = static_cast<uint32_t>(tensors.size() + 1);
    if (operand.dtype || is_floating(tested)) {
      tensors.push_back(random_tensor(operand.shape, seed, operand.low, operand.high, operand.dtype.value_or(tested)));
    } else {
      tensors.push_back(random_tensor(operand.shape, seed, tested == DType::UInt8 ? 0 : -40, 60, tested));
    }
  }
  return tensors;
}

bool Sample::is_large() const {
  std::vector<TensorSpec> specs;
  for (const Drawn& operand : operands) specs.push_back({operand.shape});
  if (const auto* result = std::get_if<ir::attr::Result>(&attributes)) specs.push_back(result->spec);
  return std::ranges::any_of(specs, [](const TensorSpec& spec) { return spec.shape.numel() > 2000; });
}

std::vector<DType> dtypes_of(Op op) {
  using enum Op;
  using enum DType;
  const auto among = [op](std::initializer_list<Op> ops) { return std::ranges::find(ops, op) != ops.end(); };
  if (op == Not) return {Bool};
  if (op == Threefry) return {Int32};
  if (op == Iota) return {Int32, Int64};
  if (among({Exp, Expm1, Log, Log1p, Sqrt, Tanh, Sigmoid, Erf, Sin, Cos, Floor, Round, Pow}) ||
      among({MatMul, Conv, ConvInputGrad, ConvKernelGrad, Patches, Fold, MaxPool, Unpool, PoolSelect})) {
    return {Float32, Float64};
  }
  if (among({Neg, Abs, Relu, Add, Sub, Mul, Div, ReduceSum, ReduceProd, ScatterAdd, Scan, Cond})) {
    return {UInt8, Int32, Int64, Float32, Float64};
  }
  return {Bool, UInt8, Int32, Int64, Float32, Float64};
}

int elementwise_arity(Op op) {
  if (op < Op::Exp || op > Op::Threefry) return 0;
  if (op <= Op::Cast) return 1;
  return op < Op::Select ? 2 : 3;
}

std::vector<Op> all_ops() {
  std::vector<Op> ops;
  for (const ir::Primitive& primitive : ir::primitives()) {
    if (!ir::is_collective(primitive.op)) ops.push_back(primitive.op);  // Those need ranks: see tests/distribution.
  }
  return ops;
}

std::string op_label(const ::testing::TestParamInfo<Op>& info) { return std::string(ir::primitive(info.param).name); }

ir::Attributes retyped(Op op, ir::Attributes attributes, DType tested) {
  if (auto* result = std::get_if<ir::attr::Result>(&attributes); result != nullptr && op != Op::Cast) {
    result->spec.dtype = tested;
  } else if (auto* constant = std::get_if<ir::attr::Constant>(&attributes)) {
    constant->value = Given{constant->value.shape(), constant->value.to_vector<double>()}.as(tested);
  } else if (const auto* scan = std::get_if<ir::attr::Scan>(&attributes)) {
    return running_sum({scan->body->spec(0).shape, tested}, scan->length, scan->reverse);
  } else if (const auto* cond = std::get_if<ir::attr::Cond>(&attributes)) {
    return product_or_difference({cond->if_true->spec(0).shape, tested});
  }
  return attributes;
}

std::string describe_call(Op op, const Tensors& operands, const ir::Attributes& attributes) {
  return strformat("{}({}) {}", ir::primitive(op).name, join(specs_of(operands).flatten()), ir::to_string(attributes));
}

ir::attr::Scan running_sum(const TensorSpec& row, int64_t length, bool reverse) {
  return {.body = binary_graph(Op::Add, row, true), .carries = 1, .sliced = 1, .length = length, .reverse = reverse};
}

ir::attr::Cond product_or_difference(const TensorSpec& spec) {
  return {binary_graph(Op::Mul, spec, false), binary_graph(Op::Sub, spec, false)};
}

}  // namespace cornu::testing
