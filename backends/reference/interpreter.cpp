#include <cornu/backends/reference/interpreter.h>
#include <cornu/backends/reference/kernels.h>
#include <cornu/core/distribution/group.h>
#include <cornu/core/format.h>
#include <cornu/core/ir/check_message.h>

namespace cornu::reference {
namespace {

using ir::Op;
namespace attr = ir::attr;

void check(const Array& ok, const Array& value, const attr::Message& message) {
  const int64_t count = ok.spec.shape.numel();
  for (int64_t i = 0; i < count; ++i) {
    if (!ok.buffer.as<bool>()[i]) throw ArgumentError(ir::check_message(message, value.spec.dtype, value.at(i)));
  }
}

/// A row of `x`, sharing its memory.
Array row_of(const Array& x, int64_t row) {
  const TensorSpec spec{Ints(x.spec.shape.begin() + 1, x.spec.shape.end()), x.spec.dtype};
  return {spec, x.buffer.slice(row * spec.bytes(), spec.bytes())};
}

Arrays scan(const attr::Scan& loop, const Arrays& operands, std::span<const TensorSpec> specs) {
  Arrays results;
  for (size_t k = 0; k < specs.size(); ++k) results.push_back(k < loop.carries ? operands[k] : zeros(specs[k]));
  Arrays arguments = operands;
  for (int64_t step = 0; step < loop.length; ++step) {
    const int64_t row = loop.reverse ? loop.length - 1 - step : step;
    for (size_t k = loop.carries; k < loop.carries + loop.sliced; ++k) arguments[k] = row_of(operands[k], row);
    const Arrays returned = interpret(*loop.body, arguments);
    for (size_t k = 0; k < loop.carries; ++k) results[k] = arguments[k] = returned[k];
    for (size_t k = loop.carries; k < specs.size(); ++k) copy_to(returned[k], row_of(results[k], row).buffer.data());
  }
  return results;
}

Array single_result(const ir::Node& node, const Arrays& in, const TensorSpec& spec) {
  switch (node.op()) {
    case Op::Constant: return {spec, node.get<attr::Constant>().value.buffer()};
    case Op::Iota: return narrow(positions(spec.shape, {1}), spec);
    case Op::Reshape: return {spec, in[0].buffer};
    case Op::Broadcast: return broadcast(in[0], spec.shape);
    case Op::Transpose: return transpose(in[0], node.get<attr::Axes>().axes, spec);
    case Op::Reverse: return reverse(in[0], node.get<attr::Axes>().axes);
    case Op::Slice: return slice(in[0], node.get<attr::Strided>(), spec);
    case Op::Pad: return pad(in[0], node.get<attr::Strided>(), spec);
    case Op::Concat: return concat(in, node.get<attr::Pieces>().axis, spec);
    case Op::StopGradient:
    case Op::Tie: return in[0];
    case Op::ReduceSum:
    case Op::ReduceProd:
    case Op::ReduceMax:
    case Op::ReduceMin: return reduce(node.op(), in[0], spec);
    case Op::ArgMax:
    case Op::ArgMin: return arg_extreme(node.op(), in[0], spec);
    case Op::ArgSort: return arg_sort(in[0], spec);
    case Op::Gather: return gather(in[0], in[1], spec);
    case Op::ScatterAdd: return scatter_add(in[0], in[1], spec);
    case Op::MatMul: return matmul(in[0], in[1], node.get<attr::MatMul>(), spec);
    case Op::Conv: return conv(in[0], in[1], node.get<attr::Window>(), spec);
    case Op::ConvInputGrad: return conv_input_grad(in[0], in[1], node.get<attr::Window>(), spec);
    case Op::ConvKernelGrad: return conv_kernel_grad(in[0], in[1], node.get<attr::Window>(), spec);
    case Op::Patches: return patches(in[0], node.get<attr::Window>(), spec);
    case Op::Fold: return fold(in[0], node.get<attr::Window>(), spec);
    case Op::Unpool: return unpool(in[0], in[1], node.get<attr::Window>(), spec);
    case Op::PoolSelect: return pool_select(in[0], in[1], node.get<attr::Window>(), spec);
    case Op::Split:
    case Op::Composite: fail<BackendError>("{} reached the reference backend undecomposed", node.primitive->name);
    default: return elementwise(node.op(), in, spec);
  }
}

Array sum_across_ranks(const Array& terms) {
  Array sums{terms.spec, Buffer::allocate(terms.spec.bytes())};
  distribution::Group& group = *distribution::current_group();
  group.start_sum(terms.buffer.data(), sums.buffer.data(), terms.spec.shape.numel(), terms.spec.dtype);
  group.finish();
  return sums;
}

Arrays run_node(const ir::Node& node, const Arrays& in, std::span<const TensorSpec> specs) {
  switch (node.op()) {
    case Op::Check: check(in[0], in[1], node.get<attr::Message>()); return {};
    case Op::SumStart: return {sum_across_ranks(in[0]), in[1]};
    case Op::SumEnd: return {in[2], in[1]};
    case Op::MaxPool: return max_pool(in[0], node.get<attr::Window>(), specs[0]);
    case Op::Scan: return scan(node.get<attr::Scan>(), in, specs);
    case Op::Cond: {
      const auto& branches = node.get<attr::Cond>();
      return interpret(*in[0].buffer.as<bool>() ? *branches.if_true : *branches.if_false, {in.begin() + 1, in.end()});
    }
    default: return {single_result(node, in, specs[0])};
  }
}

}  // namespace

Arrays interpret(const ir::Graph& graph, const Arrays& arguments) {
  std::vector<size_t> uses(graph.value_count(), 0);
  for (const ir::Node& node : graph.nodes()) {
    for (const ir::Value value : node.inputs) ++uses[value];
  }
  for (const ir::Value value : graph.results()) ++uses[value];

  Arrays live(graph.value_count());
  const auto define = [&](const ir::Values& values, const Arrays& arrays) {
    for (size_t k = 0; k < values.size(); ++k) {
      if (uses[values[k]] > 0) live[values[k]] = arrays[k];
    }
  };
  // The last use takes the array away, which frees it.
  const auto use = [&](const ir::Values& values) {
    Arrays arrays;
    for (const ir::Value value : values) {
      arrays.push_back(live[value]);
      if (--uses[value] == 0) live[value] = {};
    }
    return arrays;
  };

  define(graph.parameters(), arguments);
  for (const ir::Node& node : graph.nodes()) {
    define(node.outputs, run_node(node, use(node.inputs), graph.specs(node.outputs)));
  }
  return use(graph.results());
}

}  // namespace cornu::reference
