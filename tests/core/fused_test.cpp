// What eager mode runs as one op.

#include <cornu/core/fused.h>
#include <cornu/core/ops/fused_scan.h>
#include <cornu/core/ops/ops.h>
#include <cornu/core/profile.h>
#include <cornu/core/recycler.h>
#include <cornu/core/tape.h>

#include "tests/support/gradient_check.h"

namespace cornu::testing {
namespace {

class Fused : public ::testing::Test {
  ScopedSetting setting_{{"cpu", Mode::Eager}};
};

TEST_F(Fused, IsOneKernelAndKeepsGapsAndChangingScalars) {
  const Tensor captured({10.0F, 20.0F}, {2});
  const auto chain = [&](std::span<const Tensor> x) {
    EXPECT_FALSE(x[1].defined());
    return Tensors{{}, (captured + x[0]) * x[0] - 1};
  };
  const Tensor two = Tensor::scalar(2, DType::Float32);
  const Tensor three = Tensor::scalar(3, DType::Float32);
  Profiler profiler;
  const Tensors first = fused(chain, Tensors{two, {}});
  const Tensors second = fused(chain, Tensors{three, {}});
  EXPECT_EQ(profiler.stop().kernels.size(), 1);
  EXPECT_FALSE(first[0].defined());
  EXPECT_TRUE(has_values(first[1], {23, 43}));
  EXPECT_TRUE(has_values(second[1], {38, 68}));
}

TEST_F(Fused, TellsFunctionsApartByTheirConstants) {
  const Tensor x({1.0F, 2.0F}, {2});
  for (const double factor : {2.0, 3.0}) {
    const auto scale = [&](std::span<const Tensor> in) { return Tensors{in[0] * factor}; };
    EXPECT_TRUE(has_values(fused(scale, {&x, 1})[0], {factor, 2 * factor}));
  }
}

TEST_F(Fused, ReadsAndWritesVariablesThroughATransaction) {
  const Variable total(Tensor({1.0F, 2.0F}, {2}));
  const auto twice = [&](std::span<const Tensor> /*none*/) {
    const Tensor before = total.value();
    total.assign(before * 2);
    return Tensors{before};
  };
  const Tensor first = fused(twice, {})[0];
  {
    const Transaction dropped;
    fused(twice, {});
    EXPECT_TRUE(has_values(fused(twice, {})[0], {4, 8}));
  }
  EXPECT_TRUE(has_values(first, {1, 2}));
  EXPECT_TRUE(has_values(total.value(), {2, 4}));
}

TEST_F(Fused, PassesGradientsToVariablesThatChangeAfterwards) {
  const Variable weight(Tensor({3.0F, 4.0F}, {2}));
  Tape tape;
  tape.watch(weight);
  const Tensors y = fused([&](std::span<const Tensor> /*none*/) { return Tensors{ops::sum(weight * weight)}; }, {});
  weight.assign(ops::zeros({2}));
  tape.backward(y, Tensors{Tensor::scalar(1, DType::Float32)});
  EXPECT_TRUE(has_values(tape.gradient(weight), {6, 8}));
}

TEST_F(Fused, AScanEqualsThePlainOneAndHasTwoDerivatives) {
  const auto loop = [](decltype(&ops::scan) scan, std::span<const Tensor> x) {
    const auto body = [&](const TensorTree& carry, const TensorTree& row) {
      const Tensor next = ops::tanh(ops::matmul(carry, x[1]) + row.leaf());
      return ops::ScanResult{next, next * 2};
    };
    const ops::ScanResult result = scan(body, x[0], x[2], {.reverse = true});
    return Tensors{result.carry, result.ys};
  };
  const auto as_one = [&](std::span<const Tensor> x) { return loop(ops::fused_scan, x); };
  const Tensors inputs{random_tensor({2, 3}, 1), random_tensor({3, 3}, 2), random_tensor({4, 2, 3}, 3)};
  EXPECT_TRUE(results_agree(as_one(inputs), loop(ops::scan, inputs), 1e-6));
  EXPECT_TRUE(matches_differences(as_one, inputs));
}

TEST(Recycler, HandsOutABlockAgainOnlyOnceAllItsHoldersAreGone) {
  constexpr size_t kSize = 123457;
  Buffer part = recycled_buffer(kSize).slice(0, 8);
  const std::byte* address = part.data();
  const Buffer other = recycled_buffer(kSize);
  EXPECT_NE(other.data(), address);
  part = {};
  EXPECT_EQ(recycled_buffer(kSize).data(), address);
}

}  // namespace
}  // namespace cornu::testing
