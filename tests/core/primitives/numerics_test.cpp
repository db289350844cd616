// The edges of arithmetic: special values, accuracy, and gradients where differences can't tell.

#include <cornu/core/autodiff.h>
#include <cornu/core/format.h>
#include <cornu/core/primitives/build.h>

#include "tests/core/primitives/cases.h"
#include "tests/support/gradient_check.h"

#include <array>
#include <bit>
#include <cmath>

namespace cornu::testing {
namespace {

using ir::Op;

/// The awkward values of a type, in a row.
Tensor special_values(DType dtype) {
  if (dtype == DType::Bool) return Tensor({false, true}, {2});
  return with_type(dtype, [&]<class T>(T) {
    using Limits = std::numeric_limits<T>;
    if constexpr (std::is_same_v<T, bool>) {
      return Tensor();
    } else {
      std::vector<T> values{0, 1, 2, 3, 127, 128, 255, Limits::max(), Limits::max() - 1, Limits::max() / 3};
      if constexpr (std::is_floating_point_v<T>) {
        values.insert(values.end(), {0.5, 1.5, 88.5, 256, 710, 0x1p23, 0x1p31, 0x1p63, Limits::min(), Limits::epsilon(),
                                     Limits::infinity(), Limits::quiet_NaN()});
      }
      if constexpr (std::is_signed_v<T>) {
        for (const T value : std::vector<T>(values)) values.push_back(-value);
        values.push_back(Limits::lowest());
      }
      return Tensor(values, {std::ssize(values)});
    }
  });
}

::testing::AssertionResult agrees_in_value(Op op, const Tensors& operands, const ir::Attributes& attributes = {}) {
  const auto call = [&](std::span<const Tensor> x) { return apply(ir::primitive(op), x, attributes); };
  return agrees_with_reference(call, operands, {.gradients = false}) << "\n" << describe_call(op, operands, attributes);
}

TEST(SpecialValues, AgreeElementwiseOn_cpu) {
  for (const Op op : all_ops()) {
    const int arity = elementwise_arity(op);
    if (arity != 1 && arity != 2) continue;
    for (const DType dtype : dtypes_of(op)) {
      const Tensor x = special_values(dtype);
      if (op == Op::Cast) {
        for (const DType to : dtypes_of(op)) EXPECT_TRUE(agrees_in_value(op, {x}, ir::attr::Result{{x.shape(), to}}));
      } else {
        const Tensor column = Tensor::adopt(x.buffer(), {{x.numel(), 1}, dtype});
        EXPECT_TRUE(agrees_in_value(op, arity == 1 ? Tensors{x} : Tensors{column, x}));
      }
    }
  }
}

TEST(SpecialValues, AreFoundAtEveryPositionOn_cpu) {
  // On the diagonal, a value visits every vector lane and every tail.
  constexpr int64_t kSize = 83;
  for (const DType dtype : {DType::Float32, DType::Float64}) {
    for (const double special : {kNaN, kInf, -kInf}) {
      Given matrix{{kSize, kSize}, random_tensor({kSize, kSize}, 1).to_vector<double>()};
      for (int64_t i = 1; i < kSize; ++i) matrix.values[i * (kSize + 1)] = special;
      const Tensor x = matrix.as(dtype);
      for (const Op op : {Op::ReduceSum, Op::ReduceMax, Op::ReduceMin}) {
        for (const Ints& axes : {Ints{0}, Ints{1}, Ints{0, 1}}) {
          EXPECT_TRUE(agrees_in_value(op, {x}, ir::attr::Axes{axes}));
        }
      }
      for (const Op op : {Op::Relu, Op::ArgMax, Op::ArgMin, Op::ArgSort}) EXPECT_TRUE(agrees_in_value(op, {x}));
      EXPECT_TRUE(agrees_in_value(Op::MatMul, {x, random_tensor({kSize, 19}, 2, -1, 1, dtype)}, ir::attr::MatMul{}));
      matrix.shape = {1, kSize, kSize};
      EXPECT_TRUE(agrees_in_value(Op::MaxPool, {matrix.as(dtype)}, ir::attr::Window{{kSize}, {3}, {2}, {1}, {1}, {1}}));
    }
  }
}

class Numerics : public SettingTest {
 protected:
  static Tensor run(Op op, const Tensors& operands, const ir::Attributes& attributes = {}) {
    const auto call = [&](std::span<const Tensor> x) { return apply(ir::primitive(op), x, attributes); };
    return run_in(GetParam(), call, operands).front();
  }
};

TEST_P(Numerics, Float32FunctionsAreAccurateOverTheirWholeRange) {
  std::vector<float> xs;
  for (uint64_t bits = 0; bits < (1ULL << 32U); bits += 65521)
    xs.push_back(std::bit_cast<float>(static_cast<uint32_t>(bits)));
  for (int i = -20000; i < 20000; ++i) xs.push_back(static_cast<float>(i) / 191);
  // The cpu backend treats subnormal numbers as zero, as operands and as results.
  std::erase_if(xs, [](float x) { return std::fpclassify(x) == FP_SUBNORMAL; });
  const std::vector<std::pair<Op, double (*)(double)>> functions{
      {Op::Exp, std::exp},   {Op::Expm1, std::expm1},
      {Op::Log, std::log},   {Op::Log1p, std::log1p},
      {Op::Sqrt, std::sqrt}, {Op::Tanh, std::tanh},
      {Op::Erf, std::erf},   {Op::Sigmoid, [](double x) { return 1 / (1 + std::exp(-x)); }},
      {Op::Sin, std::sin},   {Op::Cos, std::cos},
  };
  // Four to eight units in the last place.
  constexpr double kRelative = 4 * std::numeric_limits<float>::epsilon();
  constexpr double kAbsolute = std::numeric_limits<float>::min();
  for (const auto& [op, exact] : functions) {
    const std::vector<float> ys = run(op, {Tensor(xs, {std::ssize(xs)})}).to_vector();
    for (size_t i = 0; i < xs.size(); ++i) {
      const double expected = exact(xs[i]);
      if (ys[i] == static_cast<float>(expected) || (std::isnan(ys[i]) && std::isnan(expected))) continue;
      if (std::isfinite(expected) && std::abs(ys[i] - expected) <= (kRelative * std::abs(expected)) + kAbsolute)
        continue;
      ADD_FAILURE() << strformat("{}({}) gave {}, not {}", ir::primitive(op).name, xs[i], ys[i], expected);
      break;
    }
  }
}

TEST_P(Numerics, Float64TanhIsAccurateOverItsWholeRange) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  std::vector<double> xs{-0.0, kInfinity, -kInfinity, std::numeric_limits<double>::max()};
  for (uint64_t i = 0; i < 65536; ++i) xs.push_back(std::bit_cast<double>(i * 0x9e3779b97f4a7c15U));
  for (int i = -40000; i < 40000; ++i) xs.push_back(i / 1811.0);
  std::erase_if(xs, [](double x) { return std::fpclassify(x) == FP_SUBNORMAL; });
  const std::vector<double> ys = run(Op::Tanh, {Tensor(xs, {std::ssize(xs)})}).to_vector<double>();
  for (size_t i = 0; i < xs.size(); ++i) {
    const long double expected = std::tanh(static_cast<long double>(xs[i]));
    if (std::isnan(ys[i]) && std::isnan(expected)) continue;
    ASSERT_LE(std::abs(ys[i] - expected), 2 * std::numeric_limits<double>::epsilon() * std::abs(expected)) << xs[i];
    ASSERT_EQ(std::signbit(ys[i]), std::signbit(xs[i])) << xs[i];
  }
}

TEST_P(Numerics, LongSumsStayAccurate) {
  // Adding these one by one in float32 is off by several percent.
  constexpr int64_t kCount = 3000000;
  const Tensor x(std::vector(kCount, 0.1F), {kCount / 2, 2});
  EXPECT_TRUE(has_values(run(Op::ReduceSum, {x}, ir::attr::Axes{{0, 1}}), {kCount * 0.1}));
  EXPECT_TRUE(has_values(run(Op::ReduceSum, {x}, ir::attr::Axes{{0}}), {kCount * 0.05, kCount * 0.05}));
}

TEST_P(Numerics, IntegersNeverPassThroughAFloat) {
  constexpr int64_t kBig = (int64_t{1} << 60) + 1;
  const Tensor x({kBig, kBig + 2}, {2});
  EXPECT_EQ(run(Op::Add, {x, x}).to_vector<int64_t>(), (Ints{2 * kBig, (2 * kBig) + 4}));
  EXPECT_EQ(run(Op::Div, {x, Tensor::scalar(3, DType::Int64)}).to_vector<int64_t>(), (Ints{kBig / 3, (kBig + 2) / 3}));
  EXPECT_EQ(run(Op::ReduceSum, {x}, ir::attr::Axes{{0}}).item<int64_t>(), (2 * kBig) + 2);
  EXPECT_EQ(run(Op::ReduceMax, {x}, ir::attr::Axes{{0}}).item<int64_t>(), kBig + 2);
  EXPECT_EQ(run(Op::ArgMax, {x}).item<int32_t>(), 1);
}

/// Word 0 of the whole cipher, which unlike the primitive takes both counter words, as the known answers need.
uint32_t threefry_2x32_13(std::array<uint32_t, 2> counter, std::array<uint32_t, 2> key) {
  const std::array schedule{key[0], key[1], key[0] ^ key[1] ^ 0x1BD11BDAU};
  auto [a, b] = counter;
  for (uint32_t block = 0; block < 4; ++block) {
    a += schedule[block % 3];
    b += schedule[(block + 1) % 3] + block;
    if (block == 3) break;
    for (const int bits : block == 1 ? std::array{17, 29, 16, 24} : std::array{13, 15, 26, 6}) {
      a += b;
      b = std::rotl(b, bits) ^ a;
    }
  }
  return a + b;
}

TEST_P(Numerics, ThreefryIsThePublishedCipher) {
  ASSERT_EQ(threefry_2x32_13({0x243f6a88, 0x85a308d3}, {0x13198a2e, 0x03707344}), 0xba3e4725);
  ASSERT_EQ(threefry_2x32_13({~0U, ~0U}, {~0U, ~0U}), 0xfd36d048);
  const Tensor counters = random_tensor({37}, 1, -0x1p31, 0x1p31, DType::Int32);
  std::vector<int32_t> expected;
  for (const int32_t counter : counters.data<int32_t>()) {
    expected.push_back(static_cast<int32_t>(threefry_2x32_13({static_cast<uint32_t>(counter), 0}, {12345, ~6U})));
  }
  const Tensors operands{Tensor::scalar(12345, DType::Int32), Tensor::scalar(-7, DType::Int32), counters};
  EXPECT_EQ(run(Op::Threefry, operands).to_vector<int32_t>(), expected);
}

TEST_P(Numerics, GradientsAtKinksAndZerosAreTheUsualOnes) {
  struct Kink {
    Op op;
    std::vector<std::vector<double>> operands;
    /// Of the sum of the result.
    std::vector<std::vector<double>> gradients;
    ir::Attributes attributes = {};
  };
  const ir::attr::Axes all{{0}};
  const std::vector<Kink> kinks{
      {Op::Relu, {{-1, 0, 1}}, {{0, 0, 1}}},
      {Op::Max, {{1, 2, 3}, {2, 2, 2}}, {{0, 0.5, 1}, {1, 0.5, 0}}},
      {Op::Min, {{1, 2, 3}, {2, 2, 2}}, {{1, 0.5, 0}, {0, 0.5, 1}}},
      {Op::ReduceMax, {{3, 1, 3}}, {{0.5, 0, 0.5}}, all},
      {Op::ReduceProd, {{2, 0, 3}}, {{0, 6, 0}}, all},
      {Op::ReduceProd, {{0, 0, 3}}, {{0, 0, 0}}, all},
      {Op::Pow, {{0, 0}, {2, 1}}, {{0, 1}, {0, 0}}},
      {Op::Sigmoid, {{-1000, 1000}}, {{0, 0}}},
      {Op::Tanh, {{-1000, 1000}}, {{0, 0}}},
      {Op::Cast, {{1, 2}}, {{1, 1}}, ir::attr::Result{{{2}, DType::Float64}}},
      {Op::StopGradient, {{1, 2}}, {{0, 0}}},
      {Op::Tie, {{1, 2}, {3, 4}}, {{0, 0}, {1, 1}}},
  };
  for (const Kink& kink : kinks) {
    const auto rows = [](const std::vector<std::vector<double>>& lists) {
      Tensors tensors;
      for (const auto& values : lists) tensors.push_back(Given{{std::ssize(values)}, values}.as(DType::Float32));
      return tensors;
    };
    const auto gradients = [&](std::span<const Tensor> x) {
      const auto total = [&] { return prim::sum_to(apply(ir::primitive(kink.op), x, kink.attributes).front(), {}); };
      return value_and_grad(total, Tensors(x.begin(), x.end())).gradients;
    };
    EXPECT_TRUE(results_agree(run_in(GetParam(), gradients, rows(kink.operands)), rows(kink.gradients), 1e-6))
        << ir::primitive(kink.op).name;
  }
}

CORNU_IN_EVERY_SETTING(Numerics);

}  // namespace
}  // namespace cornu::testing
