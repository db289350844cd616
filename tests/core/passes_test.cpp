#include <cornu/core/autodiff.h>
#include <cornu/core/backend.h>
#include <cornu/core/ops/ops.h>
#include <cornu/core/passes/passes.h>
#include <cornu/core/trace.h>

#include "tests/support/support.h"

#include <algorithm>

namespace cornu::testing {
namespace {

using Inputs = std::span<const Tensor>;

ir::Graph optimized(const std::vector<Shape>& shapes, FlatFunction function) {
  std::vector<TensorSpec> specs;
  specs.reserve(shapes.size());
  for (const Shape& shape : shapes) specs.push_back({shape});
  ir::Graph graph = passes::optimize(trace_function(specs, function), find_backend("reference"));
  ir::verify(graph);
  return graph;
}

/// The primitives' names in order, less the constants.
std::string outline(const ir::Graph& graph) {
  std::string names;
  for (const ir::Node& node : graph.nodes()) {
    if (node.op() != ir::Op::Constant) names.append(names.empty() ? "" : " ").append(node.primitive->name);
  }
  return names;
}

TEST(Passes, RecomputeOnlyWhatIsCheaplyMadeFromALargeArrayCentredOverItsRows) {
  const auto recomputed = [](int64_t axis, size_t least_bytes) {
    const ir::Graph graph = optimized({{64, 32}}, [&](Inputs x) {
      const Tensor z = ops::relu(x[0] - ops::mean(x[0], axis, true));
      const Tensor costly = ops::exp(z);
      return Tensors{ops::sin(costly), ops::cos(costly), ops::tanh(z)};
    });
    const ir::Graph result = passes::recompute_centred(graph, least_bytes);
    ir::verify(result);
    return outline(result);
  };
  EXPECT_EQ(recomputed(0, 8192), "reduce_sum mul sub relu exp sin cos sub relu tanh");
  EXPECT_EQ(recomputed(0, 8193), "reduce_sum mul sub relu exp sin cos tanh");
  EXPECT_EQ(recomputed(1, 8192), "reduce_sum mul sub relu exp sin cos tanh");
}

TEST(Passes, LeaveOnlyTheWork) {
  struct Row {
    Tensor (*function)(const Tensor&);
    std::string outline;
  };
  const std::vector<Row> table{
      {[](const Tensor& x) { return ops::stop_gradient((x * 1) + 0); }, ""},
      {[](const Tensor& x) { return x * 0; }, "mul"},
      {[](const Tensor& x) { return x / 4; }, "mul"},
      {[](const Tensor& x) { return x / 3; }, "div"},
      {[](const Tensor& x) { return ops::exp(x) + ops::exp(x); }, "exp add"},
      {[](const Tensor& x) { return x * ops::sqrt(ops::full({3, 4}, 2.0) + 2); }, "mul"},
      {[](const Tensor& x) { return ops::transpose(ops::transpose(x)); }, ""},
      {[](const Tensor& x) { return ops::matmul(ops::transpose(x), x); }, "matmul"},
      {[](const Tensor& x) { return ops::softmax(x); }, "reduce_max sub exp reduce_sum div mul"},
      {[](const Tensor& x) { return ops::exp(x).defined() ? x : -x; }, ""},
      {[](const Tensor& x) { return ops::check(x > 0, x, "{}"), x; }, "less check"},
  };
  for (const Row& row : table) {
    const ir::Graph graph = optimized({{3, 4}}, [&](Inputs x) { return Tensors{row.function(x[0])}; });
    EXPECT_EQ(outline(graph), row.outline) << to_string(graph);
  }
}

Tensor recur(const Tensor& xs, const Tensor& w, const Tensor& u) {
  const auto step = [&](const TensorTree& h, const TensorTree& x) {
    return ops::ScanResult{ops::tanh(ops::matmul(x, w) + ops::matmul(h, u)), {}};
  };
  return ops::sum(ops::scan(step, ops::zeros({2, 5}), xs).carry);
}

TEST(Passes, LeaveOneProductInEachDirectionOfARecurrence) {
  const ir::Graph graph = optimized({{9, 2, 3}, {3, 5}, {5, 5}}, [](Inputs x) {
    return value_and_grad([&] { return recur(x[0], x[1], x[2]); }, Tensors(x.begin(), x.end())).gradients;
  });
  int loops = 0;
  for (const ir::Node& node : graph.nodes()) {
    if (node.op() != ir::Op::Scan) continue;
    ++loops;
    EXPECT_EQ(std::ranges::count(node.get<ir::attr::Scan>().body->nodes(), ir::Op::MatMul, &ir::Node::op), 1);
  }
  EXPECT_EQ(loops, 2) << to_string(graph);
}

TEST(Passes, ALoopWithNoGradientStacksNothing) {
  const ir::Graph graph =
      optimized({{9, 2, 3}, {3, 5}, {5, 5}}, [](Inputs x) { return Tensors{recur(x[0], x[1], x[2])}; });
  const auto loop = std::ranges::find(graph.nodes(), ir::Op::Scan, &ir::Node::op);
  ASSERT_NE(loop, graph.nodes().end());
  EXPECT_EQ(loop->outputs.size(), 1);
}

TEST(Verify, FindsAWrongShapeAndAnUndefinedValue) {
  const std::vector<TensorSpec> wrong{{{3}}};
  ir::Graph graph;
  graph.add_node(ir::primitive(ir::Op::Exp), {}, {graph.add_parameter({{2}})}, wrong, {});
  EXPECT_TRUE(throws_with([&] { ir::verify(graph); }, {"exp", "float32(3,)"}));
  ir::Graph empty;
  empty.set_results({7});
  EXPECT_TRUE(throws_with([&] { ir::verify(empty); }, {"%7"}));
}

/// For each product, those in loops and branches too, whether it is marked as fitting bfloat16.
std::string marks(const ir::Graph& graph) {
  std::string found;
  for (const ir::Node& node : graph.nodes()) {
    if (node.op() == ir::Op::MatMul) found += node.get<ir::attr::MatMul>().fits_bfloat16 ? 'y' : 'n';
    for (const ir::Graph* region : ir::regions(node)) found += marks(*region);
  }
  return found;
}

TEST(Passes, MarkOnlyTheProductsWhoseOperandsFitBfloat16) {
  static constexpr auto kRounded = [](const Tensor& x, DType half = DType::BFloat16) {
    return ops::cast(ops::cast(x, half), DType::Float32);
  };
  static constexpr auto kSquaredTwice = [](const Tensor& first, bool rounds) -> Tensor {
    const auto step = [&](const TensorTree& carry, const TensorTree& /*row*/) {
      const Tensor square = ops::matmul(carry.leaf(), carry.leaf());
      return ops::ScanResult{rounds ? kRounded(square) : square, {}};
    };
    return ops::scan(step, first, ops::zeros({2})).carry;
  };
  struct Row {
    Tensor (*function)(const Tensor&);
    std::string marks;
  };
  const std::vector<Row> table{
      {[](const Tensor& x) { return ops::matmul(kRounded(x), ops::relu(-kRounded(x))); }, "y"},
      {[](const Tensor& x) { return ops::matmul(kRounded(x), x); }, "n"},
      {[](const Tensor& x) { return ops::matmul(kRounded(x), kRounded(x) * 3); }, "n"},
      {[](const Tensor& x) { return ops::matmul(kRounded(x), kRounded(x, DType::Float16)); }, "n"},
      {[](const Tensor& x) { return ops::matmul(kRounded(x), ops::maximum(kRounded(x), 0.5)); }, "y"},
      {[](const Tensor& x) { return ops::matmul(kRounded(x), ops::maximum(kRounded(x), 0.1)); }, "n"},
      {[](const Tensor& x) { return kSquaredTwice(kRounded(x), true); }, "y"},
      {[](const Tensor& x) { return kSquaredTwice(kRounded(x), false); }, "n"},
      {[](const Tensor& x) { return kSquaredTwice(x, true); }, "n"},
      {[](const Tensor& x) {
         Tensor y = kRounded(x);
         return ops::matmul(y, ops::cond(ops::sum(x) > 0, [&] { return y; }, [&] { return ops::matmul(y, y); }).leaf());
       },
       "yn"},
      {[](const Tensor& x) {
         const Tensor heads = ops::cast(ops::reshape(x, {1, 4, 1, 4}), DType::BFloat16);
         const auto attended = [&] { return ops::sum(ops::square(ops::dot_product_attention(heads, heads, heads))); };
         return value_and_grad(attended, Tensors{heads}).gradients[0];
       },
       "yyyyyy"},
  };
  for (const Row& row : table) {
    EXPECT_EQ(marks(optimized({{4, 4}}, [&](Inputs x) { return Tensors{row.function(x[0])}; })), row.marks)
        << "row " << &row - table.data();
  }
}

}  // namespace
}  // namespace cornu::testing
