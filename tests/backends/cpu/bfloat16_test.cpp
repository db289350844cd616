// Products and convolutions of operands that came from bfloat16. Some processors give those to other kernels, whose
// terms are the same, so they are held to float32's tolerance.

#include <cornu/core/format.h>
#include <cornu/core/ir/primitive.h>
#include <cornu/core/jit.h>
#include <cornu/core/ops/ops.h>

#include "tests/support/gradient_check.h"

#include <cstdlib>
#include <limits>
#include <random>

namespace cornu::testing {
namespace {

bool has_bfloat16_kernels() {
#ifdef __x86_64__
  const char* most = std::getenv("CORNU_MAX_ISA");
  return (most == nullptr || std::string_view(most) == "avx512") && __builtin_cpu_supports("avx512bf16") &&
         __builtin_cpu_is("amd");
#else
  return false;
#endif
}

Tensor random_halves(const Shape& shape, uint64_t seed) {
  return ops::cast(random_tensor(shape, seed, -0.25, 0.25), DType::BFloat16);
}

/// Checks a primitive on the widened operands, and returns its plan.
std::string check_widened(ir::Op op, const ir::Attributes& attributes, const Tensor& a, const Tensor& b, int threads) {
  const auto widened = [&](const Tensor& x, const Tensor& y) {
    return ir::apply(op, {ops::cast(x, DType::Float32), ops::cast(y, DType::Float32)}, attributes);
  };
  const ScopedSetting oracle({"reference", Mode::Eager});
  const Tensor expected = widened(a, b);
  const ScopedSetting setting({"cpu", Mode::Graph, threads});
  const auto compiled = jit(widened);
  EXPECT_TRUE(results_agree({compiled(a, b)}, {expected}, 1e-5))
      << strformat("{} of {} and {}, {}", ir::primitive(op).name, a.shape(), b.shape(), ir::to_string(attributes));
  return compiled.program(a, b)->explain();
}

TEST(CpuBfloat16, ProductsAreRightInEveryOrientation) {
  // Odd depths, several blocks along each axis, edges inside a vector, few rows by a large matrix, and a batch.
  const std::vector<Ints> sizes{{1, 16, 16, 16},   {1, 17, 33, 19},    {1, 130, 1101, 70}, {1, 601, 513, 530},
                                {1, 20, 700, 600}, {1, 259, 2051, 50}, {5, 40, 31, 128}};
  int trial = 0;
  for (const Ints& size : sizes) {
    for (const ir::attr::MatMul flags : {ir::attr::MatMul{false, false}, {true, false}, {false, true}, {true, true}}) {
      const auto operand = [&](int64_t rows, int64_t columns, bool transposed) {
        return random_halves(transposed ? Shape{size[0], columns, rows} : Shape{size[0], rows, columns}, ++trial);
      };
      const Tensor a = operand(size[1], size[2], flags.transpose_a);
      const Tensor b = operand(size[2], size[3], flags.transpose_b);
      for (const int threads : {1, 5}) {
        const std::string plan = check_widened(ir::Op::MatMul, flags, a, b, threads);
        EXPECT_EQ(plan.find("in bfloat16") != std::string::npos, has_bfloat16_kernels());
      }
    }
  }
}

TEST(CpuBfloat16, AnInfinityStaysInItsOwnSums) {
  const Tensor is_spot = ops::equal(ops::reshape(ops::arange(32 * 33), {32, 33}), (5 * 33) + 32);
  const Tensor a = ops::where(is_spot, std::numeric_limits<float>::infinity(), random_halves({32, 33}, 1));
  ASSERT_EQ(a.dtype(), DType::BFloat16);
  check_widened(ir::Op::MatMul, ir::attr::MatMul{}, a, random_halves({33, 32}, 2), 1);
  check_widened(ir::Op::MatMul, ir::attr::MatMul{true, false}, a, random_halves({32, 32}, 3), 1);
}

/// Checks a convolution and both of its gradients, and returns their plans.
std::string check_convolutions(const ir::attr::Window& window, int64_t images, int64_t channels, int64_t filters,
                               int threads) {
  const auto tensor = [](Ints lead, const Ints& middle, const Ints& tail) {
    lead.insert(lead.end(), middle.begin(), middle.end());
    lead.insert(lead.end(), tail.begin(), tail.end());
    return random_halves(lead, lead.front() + lead.back());
  };
  const Tensor x = tensor({images}, window.input, {channels});
  const Tensor kernel = tensor({}, window.size, {channels, filters});
  const Tensor dy = tensor({images}, window.output(), {filters});
  return check_widened(ir::Op::Conv, window, x, kernel, threads) +
         check_widened(ir::Op::ConvInputGrad, window, dy, kernel, threads) +
         check_widened(ir::Op::ConvKernelGrad, window, x, dy, threads);
}

TEST(CpuBfloat16, ConvolutionsAreRightOnRandomWindows) {
  std::mt19937 random(2);  // NOLINT(bugprone-random-generator-seed)
  const auto draw = [&](int64_t low, int64_t high) { return low + static_cast<int64_t>(random() % (high - low + 1)); };
  int paired = 0;
  for (int trial = 0; trial < 150; ++trial) {
    ir::attr::Window window;
    for (int64_t rank = draw(1, 3), axis = 0; axis < rank; ++axis) {
      window.size.push_back(draw(1, 5 - rank));
      window.stride.push_back(draw(1, 3));
      window.dilation.push_back(draw(1, 2));
      window.pad_low.push_back(draw(0, 2));
      window.pad_high.push_back(draw(0, 2));
      window.input.push_back((window.size.back() * window.dilation.back()) + draw(0, 64 / rank / rank));
    }
    const int64_t images = draw(1, 6);
    const int64_t channels = Ints{2, 3, 16, 17, 32, 80}[draw(0, 5)];
    const int64_t filters = Ints{9, 16, 32, 48, 80}[draw(0, 4)];
    const std::string plans = check_convolutions(window, images, channels, filters, 1 + (trial % 3));
    paired += plans.find("in bfloat16") != std::string::npos ? 1 : 0;
  }
  EXPECT_EQ(paired > 75, has_bfloat16_kernels());
}

TEST(CpuBfloat16, AConvolutionIsRightWithAKernelThatOutgrowsTheCache) {
  const std::string plans = check_convolutions({{7, 7}, {3, 3}, {1, 1}, {1, 1}, {1, 1}, {1, 1}}, 3, 272, 288, 2);
  EXPECT_EQ(plans.find("in bfloat16") != std::string::npos, has_bfloat16_kernels());
}

}  // namespace
}  // namespace cornu::testing
