// The CPU backend's own ways to convolve, which need more channels than most tests have.

#include <cornu/core/format.h>
#include <cornu/core/ir/primitive.h>
#include <cornu/core/jit.h>
#include <cornu/core/ops/ops.h>

#include "tests/support/gradient_check.h"

#include <gmock/gmock.h>

#include <cmath>
#include <limits>
#include <random>

namespace cornu::testing {
namespace {

struct TiledCase {
  int64_t images, channels, filters;
  Ints size, pad_low, pad_high;
  /// The side of the gradients' tiles.
  int side;
};

/// Over the root of the mean square of the expected values.
double largest_error(const Tensor& actual, const Tensor& expected) {
  const ScopedSetting setting({"reference", Mode::Eager});
  const double error = ops::max(ops::abs(actual - expected)).item();
  return error == 0 ? 0 : error / std::sqrt(ops::mean(expected * expected).item());
}

TEST(Winograd, AgreesWithTheDirectSum) {
  const std::vector<TiledCase> cases{
      {3, 16, 16, {32, 32}, {1, 1}, {1, 1}, 4},  // Whole tiles.
      {9, 32, 64, {13, 13}, {0, 0}, {0, 0}, 4},  // Tiles that hang over two edges.
      {5, 48, 80, {17, 23}, {2, 0}, {0, 2}, 4},  // Part of a panel of filters.
      {2, 32, 32, {31, 22}, {5, 3}, {4, 6}, 4},  // Tiles that lie wholly in the padding.
      {1, 32, 48, {71, 64}, {1, 1}, {1, 1}, 4},  // Many blocks in one image.
      {99, 64, 32, {2, 2}, {1, 1}, {1, 1}, 2},   // Many images in one block.
      {6, 272, 96, {8, 8}, {1, 1}, {1, 1}, 4},   // More channels than a product takes at once.
  };
  for (const TiledCase& c : cases) {
    const ir::attr::Window window{c.size, {3, 3}, {1, 1}, {1, 1}, c.pad_low, c.pad_high};
    const Tensor x = random_tensor({c.images, c.size[0], c.size[1], c.channels}, 1, 0, 1);
    const Tensor kernel = random_tensor({3, 3, c.channels, c.filters}, 2);
    const Tensor dy = random_tensor({c.images, window.output()[0], window.output()[1], c.filters}, 3);
    for (const ir::Op op : {ir::Op::Conv, ir::Op::ConvInputGrad, ir::Op::ConvKernelGrad}) {
      const Tensors operands{op == ir::Op::ConvInputGrad ? dy : x, op == ir::Op::ConvKernelGrad ? dy : kernel};
      const ir::Primitive& primitive = ir::primitive(op);
      SCOPED_TRACE(strformat("{} of {} with {} filters", primitive.name, x.shape(), c.filters));
      const auto call = [&](std::span<const Tensor> inputs) { return ir::apply(primitive, inputs, window); };
      const Tensor expected = run_in({"reference", Mode::Eager}, call, operands)[0];
      const int side = op == ir::Op::Conv ? 2 : c.side;
      for (const int threads : {1, 2, 5}) {
        const ScopedSetting setting({"cpu", Mode::Graph, threads});
        const auto compiled = jit([&](const Tensor& a, const Tensor& b) -> Tensor { return call(Tensors{a, b})[0]; });
        EXPECT_THAT(compiled.program(operands[0], operands[1])->explain(),
                    ::testing::HasSubstr(strformat("Winograd {0}x{0}", side)));
        EXPECT_LT(largest_error(compiled(operands[0], operands[1]), expected), side == 2 ? 3e-6 : 2e-5);
      }
    }
  }
}

TEST(Winograd, AnOutputDependsOnItsOwnWindowAlone) {
  const ScopedSetting setting({"cpu", Mode::Jit});
  const Tensor kernel = random_tensor({3, 3, 32, 32}, 1);
  const auto convolve = jit([&](const Tensor& x) { return ops::conv(x, kernel, 1, "same"); });
  for (const float value : {1e6F, std::numeric_limits<float>::quiet_NaN()}) {
    for (const int64_t at : {6, 7}) {
      const Tensor is_spot = ops::equal(ops::reshape(ops::arange(256), {1, 16, 16, 1}), at * 17);
      const Tensor x = ops::where(is_spot, value, ops::zeros({4, 16, 16, 32}));
      ASSERT_THAT(convolve.program(x)->explain(), ::testing::HasSubstr("Winograd"));
      const Tensor touched = ops::cast(ops::not_equal(convolve(x), 0), DType::Float32);
      const Slice near{at - 1, at + 2};
      EXPECT_EQ(ops::sum(touched).item(), 4 * 9 * 32);
      EXPECT_EQ(ops::sum(touched[{Slice{}, near, near}]).item(), 4 * 9 * 32);
    }
  }
}

TEST(DirectSum, AgreesWithTheReferenceOnRandomWindows) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  const auto draw = [&](int64_t low, int64_t high) { return low + static_cast<int64_t>(random() % (high - low + 1)); };
  int direct = 0;
  for (int trial = 0; trial < 300; ++trial) {
    const int64_t rank = draw(1, 3);
    ir::attr::Window window;
    for (int64_t axis = 0; axis < rank; ++axis) {
      window.size.push_back(draw(1, 5 - rank));
      window.stride.push_back(draw(1, 3));
      window.dilation.push_back(draw(1, 2));
      window.pad_low.push_back(draw(0, 3));
      window.pad_high.push_back(draw(0, 3));
      window.input.push_back((window.size.back() * window.dilation.back()) +
                             draw(0, rank == 1 ? 90 : 48 / rank / rank));
    }
    const int64_t images = draw(1, 5);
    const int64_t channels = Ints{1, 3, 8, 16, 21, 24, 70}[draw(0, 6)];
    const int64_t filters = Ints{1, 5, 8, 16, 40, 67, 80}[draw(0, 6)];
    const auto tensor = [&](Ints dims, int64_t lead, const Ints& tail) {
      if (lead > 0) dims.insert(dims.begin(), lead);
      dims.insert(dims.end(), tail.begin(), tail.end());
      return random_tensor(dims, random());
    };
    const Tensor x = tensor(window.input, images, {channels});
    const Tensor kernel = tensor(window.size, 0, {channels, filters});
    const Tensor dy = tensor(window.output(), images, {filters});
    const auto all_three = [&](const Tensor& a, const Tensor& w, const Tensor& g) {
      return Tensors{ir::apply(ir::Op::Conv, {a, w}, window), ir::apply(ir::Op::ConvInputGrad, {g, w}, window),
                     ir::apply(ir::Op::ConvKernelGrad, {a, g}, window)};
    };
    const ScopedSetting oracle({"reference", Mode::Eager});
    const Tensors expected = all_three(x, kernel, dy);
    const ScopedSetting setting({"cpu", Mode::Graph, 1 + (trial % 3)});
    const auto compiled = jit(all_three);
    direct += compiled.program(x, kernel, dy)->explain().find("direct conv") != std::string::npos ? 1 : 0;
    const Tensors actual = compiled(x, kernel, dy);
    for (size_t i = 0; i < actual.size(); ++i) {
      EXPECT_LT(largest_error(actual[i], expected[i]), 1e-5)
          << "result " << i << " for " << to_string(x.shape()) << ", " << filters << " filters, "
          << ir::to_string(window);
    }
  }
  EXPECT_GT(direct, 200);
}

TEST(CpuConvolution, SmallImagesGoToOneDnnInALargeBatchAndToAProductInASmallOne) {
  const auto convolve = [](std::span<const Tensor> x) { return Tensors{ops::conv(x[0], x[1], 2, "same")}; };
  for (const int64_t images : {2, 40}) {
    const Tensors inputs{random_tensor({images, 5, 5, 32}, 1), random_tensor({3, 3, 32, 48}, 2, -0.1, 0.1)};
    const ScopedSetting setting({"cpu", Mode::Graph});
    const std::string plan = jit([&](const Tensors& x) { return convolve(x); }).program(inputs)->explain();
    EXPECT_THAT(plan, ::testing::HasSubstr(images == 2 ? "patches" : "oneDNN conv"));
    EXPECT_TRUE(agrees_with_reference(convolve, inputs, {.threads = {1, 5}})) << images;
  }
}

}  // namespace
}  // namespace cornu::testing
