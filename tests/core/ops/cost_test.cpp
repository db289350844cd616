// What ops lower to, where that decides their speed.

#include <cornu/core/ops/ops.h>
#include <cornu/core/trace.h>

#include "tests/support/support.h"

#include <algorithm>

namespace cornu::testing {
namespace {

ir::Graph lowered(const std::vector<Shape>& shapes, FunctionRef<Tensor(std::span<const Tensor>)> function) {
  std::vector<TensorSpec> specs;
  specs.reserve(shapes.size());
  for (const Shape& shape : shapes) specs.push_back({shape});
  return trace_function(specs, [&](std::span<const Tensor> x) { return Tensors{function(x)}; });
}

int64_t nodes_of(const ir::Graph& graph, ir::Op op) {
  return std::ranges::count(graph.nodes(), op, [](const ir::Node& node) { return node.primitive->op; });
}

TEST(OpCost, EinsumIsOneProductAndFewTransposes) {
  struct Row {
    std::string equation;
    std::vector<Shape> shapes;
    int64_t transposes;
  };
  const std::vector<Row> table{
      {"ji,kj->ik", {{3, 2}, {4, 3}}, 0},
      {"ij,jk->ki", {{2, 3}, {3, 4}}, 0},
      {"abc,cde->abde", {{2, 3, 4}, {4, 5, 6}}, 0},
      {"abcd,cde->abe", {{2, 3, 4, 5}, {4, 5, 6}}, 0},
      {"bhtd,bhsd->bhst", {{2, 3, 4, 5}, {2, 3, 6, 5}}, 0},
      {"aecd,abcd->acbe", {{2, 3, 4, 5}, {2, 6, 4, 5}}, 2},
      {"acbe,aecd->abcd", {{2, 4, 6, 3}, {2, 3, 4, 5}}, 2},
  };
  for (const Row& row : table) {
    const ir::Graph graph = lowered(row.shapes, [&](auto x) { return ops::einsum(row.equation, x[0], x[1]); });
    EXPECT_EQ(nodes_of(graph, ir::Op::MatMul), 1) << row.equation;
    EXPECT_EQ(nodes_of(graph, ir::Op::Transpose), row.transposes) << row.equation;
  }
}

TEST(OpCost, MatmulFoldsLeadingAxesIntoItsRows) {
  const ir::Graph graph = lowered({{2, 3, 4, 5}, {5, 6}}, [](auto x) { return ops::matmul(x[0], x[1]); });
  EXPECT_EQ(nodes_of(graph, ir::Op::MatMul), 1);
  EXPECT_EQ(nodes_of(graph, ir::Op::Reshape), std::ssize(graph.nodes()) - 1);
}

TEST(OpCost, ASmallWholePowerIsProducts) {
  const ir::Graph graph = lowered({{4}}, [](auto x) { return ops::power(x[0], 4.0); });
  EXPECT_EQ(nodes_of(graph, ir::Op::Mul), 2);
  EXPECT_EQ(nodes_of(graph, ir::Op::Pow), 0);
}

}  // namespace
}  // namespace cornu::testing
