// What the table can't show: promotion, operators, companions, checks, accuracy, and calls that Keras lacks.

#include <cornu/core/autodiff.h>
#include <cornu/core/jit.h>
#include <cornu/core/ops/ops.h>

#include "tests/support/gradient_check.h"

#include <cmath>
#include <limits>

namespace cornu::testing {
namespace {

using enum DType;

/// Runs each test's function as the setting says.
class Ops : public SettingTest {
 protected:
  template <class F>
  static Tensors run(const F& function, const Tensors& inputs) {
    return run_in(GetParam(), [&](std::span<const Tensor> x) { return Tensors{function(x)}; }, inputs);
  }
  template <class F>
  static Tensor gradient(const F& function, const Tensor& at) {
    return run([&](auto x) { return value_and_grad([&] { return ops::sum(function(x[0])); }, {x[0]}).gradients; },
               {at})[0];
  }
};
CORNU_IN_EVERY_SETTING(Ops);

/// For long computations, which the reference backend would do the same way in each mode.
class LongOps : public Ops {};
INSTANTIATE_TEST_SUITE_P(All, LongOps,
                         ::testing::Values(Setting{"reference", Mode::Eager}, Setting{tested_backend(), Mode::Eager},
                                           Setting{tested_backend(), Mode::Graph},
                                           Setting{tested_backend(), Mode::Jit}),
                         ::testing::PrintToStringParamName());

class OpsOnReference : public ::testing::Test {
  ScopedSetting setting_{{"reference", Mode::Eager}};
};

TEST_P(LongOps, KeepTheDigitsOfErfcAndErfinvInTheTails) {
  for (const auto& [dtype, digits] : {std::pair{Float32, 1e-5}, {Float64, 1e-13}}) {
    const Tensor x = ops::linspace(-6, dtype == Float32 ? 9 : 26, 257, true, dtype);
    const std::vector<double> at = x.to_vector<double>();
    const std::vector<double> tails = run([](auto in) { return ops::erfc(in[0]); }, {x})[0].to_vector<double>();
    for (size_t i = 0; i < at.size(); ++i) EXPECT_NEAR(tails[i] / std::erfc(at[i]), 1, digits) << at[i];

    for (int bits = 1; bits <= (dtype == Float32 ? 24 : 53); ++bits) {
      const double small = std::ldexp(1, -bits);
      const Tensor y = ops::cast(Tensor({-small, 1 - small}, {2}), dtype);
      const std::vector<double> roots = run([](auto in) { return ops::erfinv(in[0]); }, {y})[0].to_vector<double>();
      EXPECT_NEAR(std::erf(roots[0]) / small, -1, digits) << bits;
      EXPECT_NEAR(std::erfc(roots[1]) / small, 1, digits) << bits;
    }
  }
}

TEST_P(Ops, SaturateToEachTypesRange) {
  const auto saturated = [](DType dtype) {
    const Tensor x({-1e300, -1.5, std::numeric_limits<double>::infinity()}, {3});
    return run([&](auto in) { return ops::saturate_cast(in[0], dtype); }, {x})[0].template to_vector<double>();
  };
  const double most = std::numeric_limits<float>::max();
  EXPECT_EQ(saturated(Bool), (std::vector<double>{0, 0, 1}));
  EXPECT_EQ(saturated(Int32), (std::vector<double>{-2147483648.0, -1, 2147483647.0}));
  EXPECT_EQ(saturated(Int64), (std::vector<double>{-0x1p63, -1, 0x1p63}));
  EXPECT_EQ(saturated(Float16), (std::vector<double>{-65504, -1.5, 65504}));
  EXPECT_EQ(saturated(Float32), (std::vector<double>{-most, -1.5, most}));
}

TEST_F(OpsOnReference, PromoteTypes) {
  const auto of = [](DType dtype) { return ops::ones({2}, dtype); };
  const std::vector<std::pair<Tensor, DType>> rows{
      {of(Int64) + 1, Int64},
      {of(UInt8) * 2, UInt8},
      {of(Int32) + of(Int64), Int64},
      {of(UInt8) + of(Int32), Int32},
      {of(Int64) + 0.5, Float32},
      {of(Int64) * of(Float32), Float32},
      {of(Float64) + 0.5F, Float64},
      {of(Float32) + 0.5, Float32},
      {of(Float32) + of(Float64), Float64},
      {of(Bool) * of(Float64), Float64},
      {of(Int64) / of(Int64), Float32},
      {Tensor(1) + 2, Int32},
      {Tensor(1) + 2.5, Float32},
      {ops::exp(of(Int64)), Float32},
      {ops::exp(of(Float64)), Float64},
      {ops::sum(of(UInt8)), Int32},
      {ops::sum(of(Int64)), Int64},
      {ops::max_pool(ops::ones({1, 2, 1}, UInt8), 2), UInt8},
  };
  for (size_t i = 0; i < rows.size(); ++i) EXPECT_EQ(rows[i].first.dtype(), rows[i].second) << "row " << i;
}

TEST_F(OpsOnReference, LiteralsKeepTheirPrecision) {
  EXPECT_EQ((ops::ones({}, Float64) * 0.1).item(), 0.1);
  EXPECT_EQ(ops::cast(0.1, Float64).item(), 0.1);
  EXPECT_FALSE(ops::cast(0.1, Float32).is_literal());
  constexpr int64_t kOdd = (int64_t{1} << 60) + 1;
  EXPECT_EQ((ops::zeros({}, Int64) + kOdd).item<int64_t>(), kOdd);
  EXPECT_EQ(ops::arange(kOdd, kOdd + 2).to_vector<int64_t>(), (Ints{kOdd, kOdd + 1}));
  EXPECT_TRUE(has_values(ops::not_equal(ops::full({1}, 255, UInt8), -1), {1}));
  EXPECT_TRUE(has_values(ops::ones({1}, Int32) < kOdd, {1}));
}

TEST_F(OpsOnReference, OperatorsTakeVariablesNumbersAndLeaves) {
  const Variable v(Tensor({1.0F, 4.0F}, {2}));
  const TensorTree leaf = Tensor({2.0F, 4.0F}, {2});
  EXPECT_TRUE(has_values(-(v + leaf) * 2 - 1 / v, {-7, -16.25}));
  EXPECT_TRUE(has_values(ops::stack({v < leaf, v <= leaf, v > 1, v >= 1}), {1, 0, 1, 1, 0, 1, 1, 1}));
  EXPECT_TRUE(has_values(ops::stack({(v > 0) & (v < 2), (v > 9) | (v > 2), ~(v > 2)}), {1, 0, 0, 1, 1, 0}));
}

TEST_F(OpsOnReference, EdgesOfShapes) {
  const Tensor x({1, 2, 3}, {1, 3, 1});
  EXPECT_EQ(ops::squeeze(x).shape(), Shape{3});
  EXPECT_TRUE(has_values(ops::repeat(x, {2, 0, 1}, 1), {1, 1, 3}));
  EXPECT_TRUE(has_values(ops::average_pool(ops::reshape(ops::arange(5), {1, 5, 1}), 2), {0.5, 2.5}));
  EXPECT_TRUE(ops::unstack(ops::zeros({0, 2})).empty());
  EXPECT_TRUE(has_values(ops::clip(x, Tensor({2, 0, 0}, {3, 1}), 2), {2, 2, 2}));
  EXPECT_TRUE(has_values(ops::tril(ops::ones({2, 2}), std::numeric_limits<int64_t>::max()), {1, 1, 1, 1}));
  EXPECT_TRUE(has_values(x[{0, Slice{{}, {}, std::numeric_limits<int64_t>::min()}}], {3}));
  EXPECT_TRUE(has_values(ops::power(Tensor({-1, -1, 0, 1}, {4}), Tensor({64, 129, 64, 70}, {4})), {1, -1, 0, 1}));
  EXPECT_TRUE(has_values(ops::einsum("i, i", x[{0, Slice{}, 0}] > 1, x[{0, Slice{}, 0}] < 3), {1}));
}

TEST_F(OpsOnReference, ActivationsCarryTheirLogits) {
  const Tensor x = random_tensor({2, 3}, 1);
  EXPECT_TRUE(same_bits(ops::softmax(x).logits(LogitsOf::Softmax), x));
  EXPECT_TRUE(same_bits(ops::sigmoid(x).logits(LogitsOf::Sigmoid), x));
  EXPECT_FALSE(ops::softmax(x, 0).logits(LogitsOf::Softmax).defined());
  EXPECT_FALSE((ops::softmax(x) * 1).logits(LogitsOf::Softmax).defined());
}

// From clipped probabilities these losses would be 16.1, and their gradients 0.
TEST_P(Ops, CrossEntropiesUseTheLogits) {
  const Tensor logits({0.0F, 200.0F}, {1, 2});
  const Tensor first({1.0F, 0.0F}, {1, 2});
  const auto sparse = [](const Tensor& x) {
    return ops::sparse_categorical_crossentropy(ops::zeros({1}), ops::softmax(x));
  };
  const auto dense = [&](const Tensor& x) { return ops::categorical_crossentropy(first, ops::softmax(x)); };
  const auto binary = [&](const Tensor& x) { return ops::binary_crossentropy(first, ops::sigmoid(x)); };
  EXPECT_TRUE(has_values(run([&](auto x) { return sparse(x[0]); }, {logits})[0], {200}));
  EXPECT_TRUE(has_values(run([&](auto x) { return dense(x[0]); }, {logits})[0], {200}));
  EXPECT_TRUE(has_values(run([&](auto x) { return binary(x[0]); }, {logits})[0], {std::log(2.0), 200}));
  EXPECT_TRUE(has_values(gradient(sparse, logits), {-1, 1}));
  EXPECT_TRUE(has_values(gradient(dense, logits), {-1, 1}));
  EXPECT_TRUE(has_values(gradient(binary, logits), {-0.5, 1}));
}

TEST_P(Ops, GradientsStayFiniteAtTheEdges) {
  const Tensor x({-1000.0F, 0.0F, 1000.0F}, {3});
  EXPECT_TRUE(has_values(gradient([](const Tensor& t) { return ops::softplus(t); }, x), {0, 0.5, 1}));
  EXPECT_TRUE(has_values(gradient([](const Tensor& t) { return ops::elu(t); }, x), {0, 1, 1}));
  EXPECT_TRUE(has_values(gradient([](const Tensor& t) { return ops::gelu(t); }, x), {0, 0.5, 1}));
  EXPECT_TRUE(has_values(gradient([](const Tensor& t) { return ops::silu(t); }, x), {0, 0.5, 1}));
  EXPECT_TRUE(has_values(gradient([](const Tensor& t) { return ops::divide_no_nan(1e6, t); }, x), {-1, 0, -1}));
  EXPECT_TRUE(has_values(gradient([](const Tensor& t) { return t * ops::stop_gradient(t); }, x), {-1000, 0, 1000}));
  EXPECT_TRUE(
      has_values(gradient([](const Tensor& t) { return ops::normalize(t, -1, 2, 0.5); }, ops::zeros({2})), {2, 2}));
}

TEST_P(Ops, ChecksGiveTheValue) {
  const auto loss = [](std::span<const Tensor> x) {
    return ops::sparse_categorical_crossentropy(x[0], ops::ones({2, 3}));
  };
  const auto take = [](std::span<const Tensor> x) { return ops::take(ops::ones({3}), x[0]); };
  const auto along = [](std::span<const Tensor> x) { return ops::take_along_axis(ops::ones({3}), x[0], 0); };
  const auto power = [](std::span<const Tensor> x) { return ops::power(2, x[0]); };
  const auto own = [](std::span<const Tensor> x) {
    ops::check(x[0] > 0, x[0], "{} is not positive");
    return x[0];
  };
  const float nan = std::numeric_limits<float>::quiet_NaN();
  EXPECT_TRUE(throws_with([&] { run(loss, {Tensor({0, 3}, {2})}); }, {"label 3 ", "3 classes"}));
  EXPECT_TRUE(throws_with([&] { run(loss, {Tensor({-1, 0}, {2})}); }, {"label -1 "}));
  EXPECT_TRUE(throws_with([&] { run(loss, {Tensor({1.0F, 1.5F}, {2})}); }, {"label 1.5 ", "whole"}));
  EXPECT_TRUE(throws_with([&] { run(loss, {Tensor({1.0F, nan}, {2})}); }, {"label nan "}));
  EXPECT_TRUE(throws_with([&] { run(loss, {Tensor(Ints{0, int64_t{1} << 32}, {2})}); }, {"label 4294967296 "}));
  EXPECT_TRUE(throws_with([&] { run(take, {Tensor({2, 3}, {2})}); }, {"take: index 3 ", "size 3"}));
  EXPECT_TRUE(throws_with([&] { run(along, {Tensor({-3, -4}, {2})}); }, {"take_along_axis: index -4 "}));
  EXPECT_TRUE(throws_with([&] { run(power, {Tensor({1, -2}, {2})}); }, {"power: ", "-2"}));
  EXPECT_TRUE(throws_with([&] { run(own, {Tensor({1, -7}, {2})}); }, {"-7 is not positive"}));
}

// Added one by one in float32, the sum would stall at 2^21.
TEST_P(LongOps, SumsOfAHundredMillionElementsStayAccurate) {
  const Tensor tenth = Tensor::scalar(0.1, Float32);
  const Tensor total = run([](auto x) { return ops::sum(ops::broadcast_to(x[0], {100'000'000})); }, {tenth})[0];
  EXPECT_TRUE(has_values(total, {1e8 * tenth.item()}, 1e-6));
}

TEST_P(Ops, AVarianceStaysRightUnderALargeMean) {
  constexpr int64_t kCount = 100'000;
  const double half_width = std::sqrt(3.0);
  const Tensor column = random_tensor({kCount, 1}, 3, 1e5 - half_width, 1e5 + half_width);
  double mean = 0;
  double variance = 0;
  for (const float value : column.data<float>()) mean += static_cast<double>(value) / kCount;
  for (const float value : column.data<float>()) variance += (value - mean) * (value - mean) / kCount;

  const Tensors results = run(
      [](auto x) {
        const Tensor columns = ops::tile(x[0], {1, 3});
        return Tensors{ops::var(x[0]), ops::moments(columns, 0).variance[0],
                       ops::batch_normalization_training(columns, 1).variance[2],
                       ops::var(ops::layer_normalization(ops::transpose(x[0])))};
      },
      {column});
  // A float32 mean of 1e5 is off by up to 0.004, whose square adds to the variance.
  for (size_t i = 0; i < 3; ++i) EXPECT_TRUE(has_values(results[i], {variance}, 1e-3)) << i;
  EXPECT_TRUE(has_values(results[3], {1}, 1e-3));
}

TEST_P(Ops, AGroupedConvolutionIsOneForEachGroup) {
  const Tensors inputs{random_tensor({2, 4, 5, 4}, 1), random_tensor({2, 2, 2, 6}, 2)};
  const auto grouped = [](std::span<const Tensor> x) { return Tensors{ops::conv(x[0], x[1], 2)}; };
  const Tensors images = ops::split(inputs[0], 2, -1);
  const Tensors kernels = ops::split(inputs[1], 2, -1);
  const Tensor expected =
      ops::concatenate({ops::conv(images[0], kernels[0], 2), ops::conv(images[1], kernels[1], 2)}, -1);
  EXPECT_TRUE(all_close(run(grouped, inputs)[0], expected));
  EXPECT_TRUE(matches_differences(grouped, inputs, {.setting = GetParam()}));
}

TEST_P(Ops, BatchNormalizationInTraining) {
  const auto normalized = [](std::span<const Tensor> x) {
    const auto [y, mean, variance] = ops::batch_normalization_training(x[0], 1, x[1], x[2], 3);
    return Tensors{y, mean, variance};
  };
  const Tensors results = run(
      normalized, {Tensor({1.0F, 5.0F, 3.0F, 5.0F}, {2, 2}), Tensor({10.0F, 20.0F}, {2}), Tensor({4.0F, 7.0F}, {2})});
  EXPECT_TRUE(has_values(results[0], {8, 20, 12, 20}));
  EXPECT_TRUE(has_values(results[1], {2, 5}));
  EXPECT_TRUE(has_values(results[2], {1, 0}));

  const Tensors inputs{random_tensor({3, 2, 5}, 1), random_tensor({2}, 2), random_tensor({2}, 3)};
  EXPECT_TRUE(matches_differences(normalized, inputs, {.setting = GetParam()}));
  for (size_t i = 0; i < 3; ++i) {
    const auto one_result = [&](std::span<const Tensor> x) { return Tensors{normalized(x)[i]}; };
    EXPECT_TRUE(matches_differences(one_result, inputs, {.setting = GetParam()})) << "result " << i;
  }
}

}  // namespace
}  // namespace cornu::testing
