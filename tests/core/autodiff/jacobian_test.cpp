// Jacobians, and derivatives with respect to inputs inside a compiled step.

#include <cornu/core/autodiff.h>
#include <cornu/core/jit.h>
#include <cornu/core/ops/ops.h>

#include "tests/support/gradient_check.h"

#include <cmath>

namespace cornu::testing {
namespace {

using JacobianTest = SettingTest;
CORNU_IN_EVERY_SETTING(JacobianTest);

Tensor doubles(const Shape& shape, uint32_t seed) { return random_tensor(shape, seed, -1, 1, DType::Float64); }

TEST_P(JacobianTest, OfALinearMapIsItsMatrix) {
  for (const int64_t outputs : {1, 8, 9, 40}) {  // Passes side by side, and in a loop.
    const Tensor matrix = doubles({outputs, 3}, 1);
    const auto step = jit([&](const Tensor& x) { return jacobian([&] { return ops::matmul(matrix, x); }, {x}); });
    EXPECT_TRUE(all_close(step(doubles({3}, 2)).at(0), matrix, 1e-14)) << outputs;
  }
}

TEST_P(JacobianTest, HasTheResultsAxesAndThenEachSources) {
  const Variable a(Tensor({2.0F, 3.0F}, {2, 1}));
  const Variable b(Tensor({5.0F, 7.0F}, {2}));
  const Variable unused(ops::ones({3}));
  int calls = 0;
  const auto product = [&] {
    ++calls;
    return a * b;
  };
  const Tensors parts = jit([&] { return jacobian(product, {a, b, unused}); })();
  EXPECT_EQ(calls, 1);
  EXPECT_TRUE(all_close(parts.at(0), Tensor({5.0F, 0.0F, 7.0F, 0.0F, 0.0F, 5.0F, 0.0F, 7.0F}, {2, 2, 2, 1})));
  EXPECT_TRUE(all_close(parts.at(1), Tensor({2.0F, 0.0F, 0.0F, 2.0F, 3.0F, 0.0F, 0.0F, 3.0F}, {2, 2, 2})));
  EXPECT_TRUE(same_bits(parts.at(2), ops::zeros({2, 2, 3})));
}

TEST_P(JacobianTest, NestsIntoAHessian) {
  for (const int64_t size : {3, 10}) {
    const auto hessian = jit([](const Tensor& x) {
      const auto gradient = [&] { return jacobian([&] { return ops::sum(x * x * x) + (x[0] * x[1]); }, {x})[0]; };
      return jacobian(gradient, {x})[0];
    });
    const Tensor x = doubles({size}, 1);
    std::vector<double> expected(size * size);
    for (int64_t i = 0; i < size; ++i) expected[i * (size + 1)] = 6 * x.data<double>()[i];
    expected[1] = expected[size] = 1;
    EXPECT_TRUE(all_close(hessian(x), Tensor(expected, {size, size}), 1e-14)) << size;
  }
}

TEST_P(JacobianTest, OfNothingIsEmpty) {
  const Tensor x = ops::ones({3});
  EXPECT_EQ(jit([](const Tensor& v) { return jacobian([&] { return v[Slice{0, 0}]; }, {v})[0]; })(x).shape(),
            Shape({0, 3}));
  const auto rows = jit([](const Tensor& v) { return batch_jacobian([&] { return v * v; }, v); });
  EXPECT_EQ(rows(ops::ones({0, 2})).shape(), Shape({0, 2, 2}));
}

TEST_P(JacobianTest, ByRowsIsTheDiagonalOfTheWhole) {
  for (const int64_t outputs : {2, 5}) {
    const Tensor kernel = doubles({3, outputs}, 1);
    const auto both = jit([&](const Tensor& x) {
      const auto layer = [&] { return ops::tanh(ops::matmul(x, kernel)); };
      return std::pair(batch_jacobian(layer, x), jacobian(layer, {x})[0]);
    });
    const auto [rows, whole] = both(doubles({4, 2, 3}, 2));
    ASSERT_EQ(rows.shape(), Shape({4, 2, outputs, 2, 3}));
    for (int64_t i = 0; i < 4; ++i) EXPECT_TRUE(all_close(rows[i], whole[{i, Slice{}, Slice{}, i}], 1e-14));
  }
}

TEST_P(JacobianTest, AStepTrainsOnASecondDerivativeOfItsInput) {
  // u = sin(k x), so the sum of u_xx is -k^2 sum sin(k x).
  const Variable k(Tensor::scalar(1.5, DType::Float64));
  const auto step = jit([&](const Tensor& x) {
    const auto u_x = [&] { return batch_jacobian([&] { return ops::sin(k * x); }, x); };
    const auto [value, gradients] = value_and_grad([&] { return ops::sum(batch_jacobian(u_x, x)); }, {k});
    k.assign_sub(gradients[0]);
    return value;
  });
  const Tensor points = doubles({5}, 1);
  double value = 0;
  double slope = 0;
  for (const double x : points.data<double>()) {
    value -= 2.25 * std::sin(1.5 * x);
    slope -= (3 * std::sin(1.5 * x)) + (2.25 * x * std::cos(1.5 * x));
  }
  EXPECT_TRUE(has_values(step(points), {value}, 1e-13));
  EXPECT_TRUE(has_values(k, {1.5 - slope}, 1e-13));
}

TEST_P(JacobianTest, ItsOwnDerivativesMatchDifferences) {
  for (const int64_t outputs : {2, 9}) {
    const auto slopes = [](std::span<const Tensor> x) {
      return Tensors{batch_jacobian([&] { return ops::tanh(ops::matmul(x[0], x[1])); }, x[0])};
    };
    EXPECT_TRUE(matches_differences(slopes, {doubles({2, 2}, 1), doubles({2, outputs}, 2)}, {.setting = GetParam()}));
  }
}

TEST(Jacobian, RefusesWhatHasNone) {
  const Tensor x = ops::ones({2, 3});
  const Tensor whole = ops::ones({2}, DType::Int32);
  const auto same = [&] { return Tensor(x); };
  EXPECT_TRUE(throws_with([&] { jacobian(same, Tensors{}); }, {"jacobian", "nothing to differentiate"}));
  EXPECT_TRUE(throws_with([&] { jacobian(same, {x, whole}); }, {"jacobian", "source 1", "int32"}));
  EXPECT_TRUE(throws_with([&] { jacobian(same, {Tensor(1.0)}); }, {"jacobian", "bare number"}));
  EXPECT_TRUE(throws_with([&] { jacobian(same, {Tensor()}); }, {"jacobian", "source 0 is undefined"}));
  EXPECT_TRUE(throws_with([&] { jacobian([] { return Tensor(); }, {x}); }, {"jacobian", "undefined tensor"}));
  EXPECT_TRUE(throws_with([&] { jacobian([&] { return x > 0; }, {x}); }, {"jacobian", "floats", "bool"}));
  EXPECT_TRUE(throws_with([&] { batch_jacobian(same, whole); }, {"batch_jacobian", "int32"}));
  EXPECT_TRUE(throws_with([&] { batch_jacobian([&] { return ops::sum(x); }, x); }, {"a row for each row", "(2, 3)"}));
  EXPECT_TRUE(throws_with([&] { batch_jacobian([&] { return ops::transpose(x); }, x); }, {"(2, 3)", "(3, 2)"}));
  EXPECT_TRUE(has_values(batch_jacobian([&] { return ops::sum(x, 1); }, x), {1, 1, 1, 1, 1, 1}));
}

}  // namespace
}  // namespace cornu::testing
