// The paths of the generated code that small shapes don't reach.

#include <cornu/core/primitives/build.h>

#include "tests/backends/cuda/fixture.h"
#include "tests/support/gradient_check.h"

#include <gmock/gmock.h>

namespace cornu::testing {
namespace {

using ::testing::HasSubstr;

class CudaKernels : public CudaTest {
 protected:
  static void expect_as_reference(FlatFunction function, const Tensors& inputs) {
    const Tensors expected = run_in({"reference", Mode::Eager}, function, inputs);
    for (const Mode mode : {Mode::Eager, Mode::Jit}) {
      EXPECT_TRUE(results_agree(run_in({"cuda", mode}, function, inputs), expected, 2e-5)) << to_string(mode);
    }
  }
};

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

TEST_F(CudaKernels, ProductsWorkWhateverTheLibraryDeclines) {
  constexpr int kNotSupported = 15;
  const Tensors inputs{random_tensor({7, 5}, 1), random_tensor({9, 5}, 2), random_tensor({9}, 3)};
  const auto plain = [](std::span<const Tensor> x) { return Tensors{prim::matmul(x[0], x[1], false, true)}; };
  const auto biased = [&](std::span<const Tensor> x) { return Tensors{plain(x)[0] + x[2]}; };
  for (const FlatFunction function : {FlatFunction(plain), FlatFunction(biased)}) {
    controls().fail_call("cublasLtMatmulAlgoGetHeuristic", 1, kNotSupported);
    EXPECT_TRUE(results_agree(run_in({"cuda", Mode::Jit}, function, inputs),
                              run_in({"reference", Mode::Eager}, function, inputs), 1e-5));
  }
}

TEST_F(CudaKernels, BiasesJoinTheirProductsAndAdamIsOneLaunch) {
  const std::string plan =
      classifier()->train_program(TensorSpec{{32, 12}}, TensorSpec{{32}, DType::Int32}, {})->explain();
  EXPECT_THAT(plan, HasSubstr("library matmul_bias (32, 12), (12, 16)"));
  // After the last launch that starts with an update of four arrays, the others join it.
  const std::string updates = plan.substr(plan.rfind("kernel  loop"));
  for (const char* size : {"loop 192,", "loop 16,", "loop 64,", "loop 4,"})
    EXPECT_THAT(updates, HasSubstr(size)) << plan;
}

}  // namespace
}  // namespace cornu::testing
