// The paths of the generated code that small shapes don't reach.

#include <cornu/core/primitives/build.h>

#include "tests/backends/cuda/fixture.h"

#include <gmock/gmock.h>

namespace cornu::testing {
namespace {

using ::testing::HasSubstr;

class CudaKernels : public CudaTest {};

TEST_F(CudaKernels, EveryWayOfSharingAReduction) {
  for (const Shape& shape : std::vector<Shape>{{3, 20}, {300, 100}, {2, 70000}, {70001, 3}, {9000, 1}, {700, 132}}) {
    SCOPED_TRACE(to_string(shape));
    const auto reductions = [](std::span<const Tensor> x) {
      const Tensor square = x[0] * x[0];
      return Tensors{square, prim::reduce(ir::Op::ReduceSum, square, {0}), prim::reduce(ir::Op::ReduceSum, square, {1}),
                     prim::reduce(ir::Op::ReduceMax, square, {0}), prim::reduce(ir::Op::ReduceMin, x[0], {0, 1})};
    };
    expect_as_reference(reductions, {random_tensor(shape, 1)});
  }
}

TEST_F(CudaKernels, WideAccessesMeetOddOffsets) {
  const auto shifted = [](std::span<const Tensor> x) {
    return Tensors{prim::slice(x[0], 1, 1, 64) * prim::slice(x[0], 1, 4, 64), prim::slice(x[0], 0, 1, 32) + 1};
  };
  for (const int64_t width : {68, 69}) expect_as_reference(shifted, {random_tensor({40, width}, 1)});
}

TEST_F(CudaKernels, LongSortsAndScattersKeepTheirOrder) {
  const auto lookups = [](std::span<const Tensor> x) {
    return Tensors{ir::apply(ir::Op::ArgSort, {x[1]}), ir::apply(ir::Op::ArgMax, {x[1]}),
                   ir::apply(ir::Op::ScatterAdd, {x[0], x[1]}, ir::attr::Result{{{2, 50, 3}}})};
  };
  for (const int64_t length : {65, 200, 1000}) {
    expect_as_reference(lookups,
                        {random_tensor({2, length, 3}, 1), random_tensor({2, length}, 2, -3, 55, DType::Int32)});
  }
}

TEST_F(CudaKernels, TheBranchNotTakenLeavesNoTrace) {
  const auto nested = [](std::span<const Tensor> x) {
    const auto inner = [&] {
      return ops::cond(x[2], [&] { return ops::matmul(x[0], x[0]); }, [&] { return ops::matmul(x[0] * 2, x[0]); });
    };
    const auto checked = [&] {
      prim::check(ops::logical_not(x[1]), x[1], "this branch is not taken for {}");
      return ops::matmul(x[0] + 1, x[0]);
    };
    return Tensors{ops::cond(x[1], inner, checked).leaf()};
  };
  for (const int choices : {0, 1, 2, 3}) {
    expect_as_reference(nested, {random_tensor({5, 5}, 1), Tensor(choices / 2 == 1), Tensor(choices % 2 == 1)});
  }
}

TEST_F(CudaKernels, AProductDoesNotWriteAVariableAfterAFailedCheck) {
  const Variable state = Variable::zeros({{40, 40}});
  const Program step(Mode::Jit, TensorSpec{{40, 40}}, [&](const TensorTree& x) {
    prim::check(x.leaf() > 0, x.leaf(), "{} is not positive");
    state.assign(ops::matmul(x, x));
    return TensorTree();
  });
  step(ops::ones({40, 40}));
  EXPECT_TRUE(throws_with([&] { step(ops::ones({40, 40}) * -2); }, {"-2 is not positive"}));
  EXPECT_TRUE(all_close(state, ops::ones({40, 40}) * 40));
}

TEST_F(CudaKernels, WorkOnTheSameRowsIsChainedInOneLaunch) {
  const auto normalise = [](std::span<const Tensor> x) {
    return Tensors{ops::softmax(ops::softmax(x[0]) * x[0]), ops::sum(ops::log_softmax(x[0]))};
  };
  for (const Shape& shape : std::vector<Shape>{{1, 7}, {32, 10}, {301, 33}, {512, 128}}) {
    SCOPED_TRACE(to_string(shape));
    const Tensors inputs{random_tensor(shape, 1)};
    expect_as_reference(normalise, inputs);
    EXPECT_THAT(plan_of(normalise, inputs), HasSubstr("  then"));
  }
}

TEST_F(CudaKernels, AChainWaitsForRowsThatOtherBlocksWrite) {
  const auto mixed = [](std::span<const Tensor> x) {
    const Tensor rows = ops::softmax(x[0]);
    const Tensor columns = ops::softmax(ops::flip(rows, 0) + ops::transpose(rows), 0);
    return Tensors{ops::softmax(columns + ops::roll(rows, 3, 0))};
  };
  for (const int64_t size : {8, 96, 260}) expect_as_reference(mixed, {random_tensor({size, size}, 1)});
}

TEST_F(CudaKernels, ASmallTrainingStepIsAFewLaunches) {
  const auto step = classifier()->train_program(TensorSpec{{32, 12}}, TensorSpec{{32}, DType::Int32}, {});
  EXPECT_THAT(step->explain(), HasSubstr("matmul_bias (32, 12), (12, 16)"));
  EXPECT_EQ(step->stats().library_calls, 0);
  EXPECT_LE(step->stats().kernels, 8) << step->explain();
}

}  // namespace
}  // namespace cornu::testing
