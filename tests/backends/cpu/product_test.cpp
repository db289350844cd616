#include <cornu/core/format.h>
#include <cornu/core/ops/ops.h>

#include "tests/support/gradient_check.h"

namespace cornu::testing {
namespace {

TEST(CpuProduct, IsRightAtEveryNarrowWidth) {
  const auto both_ways = [](std::span<const Tensor> x) {
    const Tensor y = ops::matmul(x[0], x[1]);
    return Tensors{y, ops::matmul(ops::transpose(x[0]), y)};
  };
  for (const DType dtype : {DType::Float32, DType::Float64}) {
    for (int64_t n = 1; n <= 33; ++n) {
      // Each number of rows that a strip can have, and the last product is too large to count as small.
      for (const auto& [m, k] : {std::pair{1, 7}, {6, 4}, {11, 3}, {4, 13}, {70, 31}}) {
        const Tensors inputs{random_tensor({m, k}, 1, -1, 1, dtype), random_tensor({k, n}, 2, -1, 1, dtype)};
        EXPECT_TRUE(results_agree(run_in({"cpu", Mode::Graph}, both_ways, inputs),
                                  run_in({"reference", Mode::Eager}, both_ways, inputs), 1e-5))
            << strformat("{}x{} by {}x{} in {}", m, k, k, n, to_string(dtype));
      }
    }
  }
}

TEST(CpuProduct, IsRightForATransposedLeftOperandOfAnyShape) {
  const auto gradient = [](std::span<const Tensor> x) { return Tensors{ops::matmul(ops::transpose(x[0]), x[1])}; };
  for (const DType dtype : {DType::Float32, DType::Float64}) {
    // Widths that end inside a panel; each size of piece, few and many pieces, and two blocks of them; depths that end
    // inside a group of steps, and several blocks of them.
    for (const int64_t wide : {128, 259, 270}) {
      for (const int64_t narrow : {1, 2, 3, 4, 10, 25, 50, 203}) {
        for (const int64_t k : {67, 601}) {
          const Tensor a = random_tensor({k, wide}, 1, -0.25, 0.25, dtype);
          const Tensor b = random_tensor({k, narrow}, 2, -1, 1, dtype);
          const Tensor expected = run_in({"reference", Mode::Eager}, gradient, Tensors{a, b})[0];
          const std::string name = strformat("{} and {} wide, {} deep, in {}", wide, narrow, k, to_string(dtype));
          EXPECT_TRUE(results_agree(run_in({"cpu", Mode::Graph}, gradient, Tensors{a, b}), {expected}, 1e-5)) << name;
          EXPECT_TRUE(
              results_agree(run_in({"cpu", Mode::Graph}, gradient, Tensors{b, a}), {ops::transpose(expected)}, 1e-5))
              << name << ", the narrow one first";
        }
      }
    }
  }
}

TEST(CpuProduct, IsRightForFewRowsByATransposedRightOperand) {
  const auto back = [](std::span<const Tensor> x) { return Tensors{ops::matmul(x[0], ops::transpose(x[1]))}; };
  for (const DType dtype : {DType::Float32, DType::Float64}) {
    // The last two results are too wide to be turned round in one go.
    for (const auto& [m, k, n] :
         {std::tuple{4, 33, 21}, {16, 128, 64}, {23, 601, 131}, {62, 150, 1803}, {134, 530, 810}}) {
      const Tensors inputs{random_tensor({m, k}, 1, -0.25, 0.25, dtype), random_tensor({n, k}, 2, -1, 1, dtype)};
      EXPECT_TRUE(results_agree(run_in({"cpu", Mode::Graph}, back, inputs),
                                run_in({"reference", Mode::Eager}, back, inputs), 1e-5))
          << strformat("{}x{} by {}x{} in {}", m, k, k, n, to_string(dtype));
    }
  }
}

TEST(CpuProduct, IsRightWhenThreadsDivideAWeightThatIsThenUpdated) {
  // Whole panels or not, and so many of them that the update can join the product's stage.
  for (const int64_t inputs : {256, 300, 2048}) {
    const auto train = [&](const Setting& setting) {
      const Variable w(random_tensor({inputs, 320}, 1, -0.05, 0.05));
      const auto step = [&](std::span<const Tensor> x) {
        const Tensor y = ops::tanh(ops::matmul(x[0], w));
        const Tensor back = ops::matmul(y, ops::transpose(w));
        w.assign_sub(ops::matmul(ops::transpose(x[0]), y) * 0.01);
        return Tensors{back};
      };
      const Tensor back = run_in(setting, step, {random_tensor({19, inputs}, 2)})[0];
      return Tensors{back, w.value()};
    };
    const Tensors expected = train({"reference", Mode::Eager});
    for (const int threads : {1, 2, 5}) {
      EXPECT_TRUE(results_agree(train({"cpu", Mode::Jit, threads}), expected, 1e-5)) << inputs << " on " << threads;
    }
  }
}

TEST(CpuProduct, IsRightForAMatrixThatALoopRepeatsAndNoCacheHolds) {
  // There and back through a matrix of over 2 MiB, whose sides end inside a panel.
  const auto recur = [](std::span<const Tensor> x) {
    const auto cell = [&](const TensorTree& carry, const TensorTree& input) {
      const Tensor wide = ops::tanh(ops::matmul(carry.leaf() + input.leaf(), x[1]));
      const Tensor next = ops::tanh(ops::matmul(wide, ops::transpose(x[1])));
      return ops::ScanResult{next, next};
    };
    return Tensors{ops::scan(cell, ops::zeros_like(x[0][0]), x[0]).ys.leaf()};
  };
  for (const int64_t rows : {1, 13}) {
    const Tensors inputs{random_tensor({3, rows, 530}, 1), random_tensor({530, 1100}, 2, -0.03, 0.03)};
    EXPECT_TRUE(agrees_with_reference(recur, inputs, {.gradients = false, .threads = {1, 2, 5}})) << rows;
  }
}

}  // namespace
}  // namespace cornu::testing
