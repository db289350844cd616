#include <cornu/backends/cuda/rewrite.h>
#include <cornu/backends/cuda/routines/routines.h>
#include <cornu/core/passes/passes.h>
#include <cornu/core/passes/rewriter.h>
#include <cornu/core/trace.h>

#include <algorithm>
#include <numeric>

namespace cornu::cuda {
namespace {

using ir::Op;
using passes::Draft;
using passes::Rewriter;

constexpr ir::Primitive kBiasedProduct{Op::MatMul, "matmul_bias"};
constexpr ir::Primitive kDnnForward{Op::Conv, "cudnn_conv"};
constexpr ir::Primitive kDnnInputGrad{Op::ConvInputGrad, "cudnn_conv_input_grad"};
constexpr ir::Primitive kDnnKernelGrad{Op::ConvKernelGrad, "cudnn_conv_kernel_grad"};

bool is_convolution(Op op) { return op == Op::Conv || op == Op::ConvInputGrad || op == Op::ConvKernelGrad; }

/// The window with the same padding on both sides, over an input that has grown by the rest.
ir::attr::Window evened(ir::attr::Window window) {
  const Ints output = window.output();
  for (size_t axis = 0; axis < output.size(); ++axis) {
    const int64_t low = window.pad_low[axis];
    const int64_t high = std::exchange(window.pad_high[axis], low);
    if (window.output()[axis] == output[axis]) continue;  // No window reaches where the two differ.
    window.pad_low[axis] = window.pad_high[axis] = std::min(low, high);
    window.input[axis] += std::abs(high - low);
  }
  return window;
}

bool goes_to_cudnn(Gpu& gpu, const ir::Graph& graph, const ir::Node& node) {
  const auto& window = node.get<ir::attr::Window>();
  const std::vector<TensorSpec> specs = graph.specs(ir::Values{node.inputs[0], node.inputs[1], node.outputs[0]});
  if (std::ranges::any_of(specs, [](const TensorSpec& spec) { return spec.shape.numel() == 0; }) ||
      std::min(std::ranges::min(window.pad_low), std::ranges::min(window.pad_high)) < 0) {
    return false;
  }
  const ConvolutionShape shape = convolution_shape(node.op(), evened(window), specs[0], specs[1], specs[2]);
  return suits_library(shape) && gpu.dnn() != nullptr && gpu.dnn()->find(shape) != nullptr;
}

/// Adds a node without offering it to the rule.
ir::Value add_node(Rewriter& rewriter, Op op, ir::Value x, ir::Attributes attributes) {
  const std::vector<TensorSpec> outputs = infer_results(ir::primitive(op), rewriter.graph().specs({&x, 1}), attributes);
  return rewriter.keep({&ir::primitive(op), std::move(attributes), {x}, outputs})[0];
}

ir::Value rewrite_convolution(Rewriter& rewriter, Draft draft) {
  const ir::attr::Window window = draft.get<ir::attr::Window>();
  const ir::attr::Window even = evened(window);
  draft.attributes = even;
  const Op op = draft.op();
  const Shape images = op == Op::ConvInputGrad ? draft.outputs[0].shape : rewriter.spec(draft.inputs[0]).shape;
  ir::attr::Strided inside{Ints(images.rank(), 0), Ints(images.rank(), 1), images};
  for (int64_t axis = 0; axis < std::ssize(even.input); ++axis) {
    inside.start[axis + 1] = window.pad_low[axis] - even.pad_low[axis];
    inside.shape = inside.shape.with(axis + 1, even.input[axis]);
  }
  const bool grows = inside.shape != images;
  const auto rotation = [rank = images.rank()](int64_t first) {
    Ints axes(rank);
    std::iota(axes.begin(), axes.end(), 0);
    std::ranges::rotate(axes, axes.begin() + first);
    return ir::attr::Axes{axes};
  };

  if (grows && op != Op::ConvInputGrad) draft.inputs[0] = add_node(rewriter, Op::Pad, draft.inputs[0], inside);
  if (op == Op::ConvKernelGrad) {
    Ints filters_first = draft.outputs[0].shape.dims();
    std::ranges::rotate(filters_first, filters_first.end() - 1);
    draft.outputs[0].shape = filters_first;
    draft.primitive = &kDnnKernelGrad;
    return add_node(rewriter, Op::Transpose, rewriter.keep(draft)[0], rotation(1));
  }
  draft.inputs[1] = add_node(rewriter, Op::Transpose, draft.inputs[1], rotation(images.rank() - 1));
  draft.primitive = op == Op::Conv ? &kDnnForward : &kDnnInputGrad;
  if (op == Op::Conv || !grows) return rewriter.keep(draft)[0];
  draft.outputs[0].shape = std::exchange(inside.shape, images);
  return add_node(rewriter, Op::Slice, rewriter.keep(draft)[0], inside);
}

/// The node that computes a value, seen through reshapes.
const ir::Node* origin_of(const ir::Graph& graph, ir::Value value) {
  const ir::Node* node = graph.producer(value);
  return node != nullptr && node->op() == Op::Reshape ? origin_of(graph, node->inputs[0]) : node;
}

/// Which operand of an addition is a product that nothing else uses, with the other a bias for its rows.
std::optional<size_t> product_operand(const ir::Graph& graph, const ir::Node& sum, const std::vector<int>& uses) {
  const Shape& shape = graph.spec(sum.outputs[0]).shape;
  for (size_t side = 0; side < 2; ++side) {
    ir::Value value = sum.inputs[side];
    const ir::Node* product = origin_of(graph, value);
    if (product == nullptr || product->op() != Op::MatMul || graph.spec(value).shape != shape) continue;
    const Shape& made = graph.spec(product->outputs[0]).shape;
    const Shape& bias = graph.spec(sum.inputs[1 - side]).shape;
    while (uses[value] == 1 && value != product->outputs[0]) value = graph.producer(value)->inputs[0];
    if (uses[value] == 1 && made.rank() == 2 && bias.rank() > 0 && bias[-1] == made[1] && bias.numel() == made[1] &&
        shape[-1] == made[1] && graph.spec(product->inputs[0]).shape.numel() > 0) {
      return side;
    }
  }
  return std::nullopt;
}

ir::Value fuse_bias(Rewriter& rewriter, const Draft& sum, size_t side) {
  const ir::Node product = *origin_of(rewriter.graph(), sum.inputs[side]);
  const ir::Value biased = rewriter.keep({&kBiasedProduct,
                                          product.attributes,
                                          {product.inputs[0], product.inputs[1], sum.inputs[1 - side]},
                                          {rewriter.spec(product.outputs[0])}})[0];
  return add_node(rewriter, Op::Reshape, biased, ir::attr::Result{sum.outputs[0]});
}

/// Has a kernel of ours write each result from `first` on.
ir::Graph shielded(ir::Graph graph, size_t first) {
  ir::Values results = graph.results();
  for (ir::Value& result : std::span(results).subspan(first)) {
    const ir::Node* origin = origin_of(graph, result);
    if (origin == nullptr || origin->primitive->fusion < ir::Fusion::Routine) continue;
    const TensorSpec spec = graph.spec(result);
    result = graph.add_node(ir::primitive(Op::Cast), ir::attr::Result{spec}, {result}, {&spec, 1}, origin->scope)[0];
  }
  graph.set_results(std::move(results));
  return graph;
}

ir::Graph rewrite_graph(Gpu& gpu, const ir::Graph& graph) {
  std::vector<int> uses(graph.value_count());
  for (const ir::Value result : graph.results()) ++uses[result];
  for (const ir::Node& node : graph.nodes()) {
    for (const ir::Value input : node.inputs) ++uses[input];
  }
  // The rule offers no node of its own, so it sees each of the graph's in turn.
  auto next = graph.nodes().begin();
  const auto rule = [&](Rewriter& rewriter, const Draft& draft) -> Rewriter::Replacement {
    const ir::Node& node = *next++;
    if (is_convolution(node.op()) && goes_to_cudnn(gpu, graph, node)) {
      return ir::Values{rewrite_convolution(rewriter, draft)};
    }
    if (node.op() == Op::Cond) {
      Draft choice = draft;
      auto& branches = std::get<ir::attr::Cond>(choice.attributes);
      for (std::shared_ptr<const ir::Graph>* branch : {&branches.if_true, &branches.if_false}) {
        *branch = std::make_shared<const ir::Graph>(shielded(**branch, 0));
      }
      return rewriter.keep(choice);
    }
    const std::optional<size_t> side = node.op() == Op::Add ? product_operand(graph, node, uses) : std::nullopt;
    return side ? Rewriter::Replacement(ir::Values{fuse_bias(rewriter, draft, *side)}) : std::nullopt;
  };
  return Rewriter::run(graph, rule, [&](const ir::Graph& region) { return rewrite_graph(gpu, region); });
}

}  // namespace

bool claims_convolution(Gpu& gpu, const ir::Graph& graph, const ir::Node& node) {
  return is_convolution(node.op()) && (node.get<ir::attr::Window>().groups == 1 || goes_to_cudnn(gpu, graph, node));
}

ir::Graph rewrite_for_libraries(Gpu& gpu, const Computation& computation) {
  ir::Graph graph = passes::remove_dead_code(passes::merge_duplicates(rewrite_graph(gpu, computation.graph)));
  if (std::ranges::none_of(graph.nodes(), ir::has_effect)) return graph;
  return shielded(std::move(graph), computation.outputs());
}

}  // namespace cornu::cuda
