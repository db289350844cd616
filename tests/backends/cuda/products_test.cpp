// Matrix products and convolutions: each way of tiling them, and the libraries.

#include <cornu/core/primitives/build.h>

#include "tests/backends/cuda/fixture.h"

#include <gmock/gmock.h>

namespace cornu::testing {
namespace {

using ::testing::HasSubstr;

class CudaProducts : public CudaTest {};
class CudaLibraries : public StandinTest {};

constexpr auto kPlainProduct = [](std::span<const Tensor> x) { return Tensors{prim::matmul(x[0], x[1], false, true)}; };
constexpr auto kBiasedProduct = [](std::span<const Tensor> x) { return Tensors{kPlainProduct(x)[0] + x[2]}; };

/// Large enough for cuBLASLt.
Tensors large_operands() {
  return {random_tensor({640, 400}, 1, -0.2, 0.2), random_tensor({520, 400}, 2), random_tensor({520}, 3)};
}

TEST_F(CudaProducts, EveryTilingMeetsEveryLayoutAndRaggedEdges) {
  std::string plans;
  for (const auto& [m, n, k] : std::vector<std::array<int64_t, 3>>{{1, 1, 1},
                                                                   {33, 10, 67},
                                                                   {32, 64, 128},
                                                                   {9, 12, 5001},
                                                                   {1100, 132, 68},
                                                                   {2050, 130, 133},
                                                                   {260, 260, 1028}}) {
    SCOPED_TRACE(to_string(Shape{m, n, k}));
    const auto products = [](std::span<const Tensor> x) {
      return Tensors{prim::matmul(x[0], x[2]) + x[4], prim::matmul(x[0], x[3], false, true),
                     prim::matmul(x[1], x[2], true, false), prim::matmul(x[1], x[3], true, true)};
    };
    const Tensors inputs{random_tensor({m, k}, 1, -0.2, 0.2), random_tensor({k, m}, 2, -0.2, 0.2),
                         random_tensor({k, n}, 3), random_tensor({n, k}, 4), random_tensor({n}, 5)};
    expect_as_reference(products, inputs);
    plans += plan_of(products, inputs);
  }
  for (const char* way : {"direct", "staged", "splits"}) EXPECT_THAT(plans, HasSubstr(way));
}

TEST_F(CudaProducts, OperandsNeedNotBeAligned) {
  const auto shifted = [](std::span<const Tensor> x) {
    const Tensor a = ops::reshape(prim::slice(x[0], 0, 1, 600 * 64), {600, 64});
    return Tensors{prim::matmul(a, prim::slice(a, 0, 0, 64)), prim::matmul(a, a, true, false)};
  };
  for (const DType dtype : {DType::Float32, DType::Float64}) {
    expect_as_reference(shifted, {random_tensor({(600 * 64) + 1}, 1, -0.3, 0.3, dtype)});
  }
}

TEST_F(CudaProducts, ConvolutionsAndTheirGradientsAreProductsOfPatches) {
  struct Case {
    Shape images;
    Shape kernel;
    int64_t stride;
    const char* padding;
  };
  for (const Case& test : std::vector<Case>{{{3, 20, 19, 1}, {3, 3, 1, 12}, 1, "valid"},
                                            {{8, 16, 16, 8}, {3, 3, 8, 16}, 1, "same"},
                                            {{4, 15, 16, 12}, {3, 2, 12, 10}, 2, "same"},
                                            {{2, 9, 9, 8}, {1, 1, 8, 8}, 3, "valid"}}) {
    SCOPED_TRACE(to_string(test.kernel));
    const auto forward = [&](std::span<const Tensor> x) {
      return Tensors{ops::conv(x[0], x[1], test.stride, test.padding)};
    };
    const auto both_ways = [&](std::span<const Tensor> x) {
      Tensors results = weighted_gradients(forward, x);
      results.push_back(forward(x)[0]);
      return results;
    };
    const Tensors inputs{random_tensor(test.images, 1, -0.2, 0.2), random_tensor(test.kernel, 2)};
    expect_as_reference(both_ways, inputs);
    EXPECT_THAT(plan_of(both_ways, inputs), HasSubstr("library calls: 0"));
  }
}

TEST_F(CudaProducts, OnlyTf32LetsALargeProductRoundItsInputs) {
  const Tensors inputs = large_operands();
  const Tensors expected = run_in({"cpu", Mode::Graph}, kBiasedProduct, inputs);
  EXPECT_THAT(plan_of(kBiasedProduct, inputs), HasSubstr("library matmul_bias"));
  for (const bool allowed : {true, false}) {
    set_tf32_allowed(allowed);
    for (const Mode mode : {Mode::Eager, Mode::Jit}) {
      const Tensors actual = run_in({"cuda", mode}, kBiasedProduct, inputs);
      EXPECT_TRUE(results_agree(actual, expected, 1e-2));
      EXPECT_EQ(static_cast<bool>(results_agree(actual, expected, 2e-5)), !allowed) << to_string(mode);
    }
  }
}

TEST_F(CudaLibraries, ProductsWorkWhateverTheLibraryDeclines) {
  constexpr int kNotSupported = 15;
  const Tensors inputs = large_operands();
  for (const FlatFunction function : {FlatFunction(kPlainProduct), FlatFunction(kBiasedProduct)}) {
    controls().reset_counts();
    controls().fail_call("cublasLtMatmulAlgoGetHeuristic", 1, kNotSupported);
    EXPECT_TRUE(results_agree(run_in({"cuda", Mode::Jit}, function, inputs),
                              run_in({"cpu", Mode::Graph}, function, inputs), 2e-5));
    EXPECT_GT(count("cublasLtMatmulAlgoGetHeuristic"), 0);
  }
}

}  // namespace
}  // namespace cornu::testing
