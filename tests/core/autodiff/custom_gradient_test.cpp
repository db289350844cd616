#include <cornu/core/autodiff.h>
#include <cornu/core/jit.h>
#include <cornu/core/ops/ops.h>

#include "tests/support/support.h"

namespace cornu::testing {
namespace {

using CustomGradientTest = SettingTest;
CORNU_IN_EVERY_SETTING(CustomGradientTest);

Tensor two(float a, float b) { return {{a, b}, {2}}; }

Tensor slope_of(FunctionRef<Tensor(const Tensor&)> function, const Tensor& x) {
  return value_and_grad([&] { return ops::sum(function(x)); }, {x}).gradients[0];
}

/// The identity, whose gradient is multiplied by `factor`.
ops::CustomGradient scaling(double factor) {
  return ops::custom_gradient([](const Tensor& x) { return x; },
                              [=](const Tensor& upstream, const Tensor&, const Tensor&) { return factor * upstream; });
}

TEST_P(CustomGradientTest, ReplacesAGradientThatOverflows) {
  const auto plain = [](const Tensor& x) { return ops::log(1 + ops::exp(x)); };
  const auto stable = ops::custom_gradient(
      plain, [](const Tensor& upstream, const Tensor&, const Tensor& x) { return upstream * ops::sigmoid(x); });
  const auto step = jit([&](const Tensor& x) {
    return Tensors{stable(x), plain(x), slope_of([&](const Tensor& v) { return 3 * stable(v); }, x),
                   slope_of(plain, x)};
  });
  const Tensors results = step(two(0, 100));
  EXPECT_TRUE(same_bits(results[0], results[1]));
  EXPECT_TRUE(has_values(results[2], {1.5, 3}));
  EXPECT_TRUE(has_values(ops::isnan(results[3]), {0, 1}));
}

TEST_P(CustomGradientTest, TakesSeveralInputsAndAnUndefinedGradientIsZero) {
  const auto product = ops::custom_gradient([](const Tensors& x) { return ops::round(x[0] * x[1]) * x[2] * x[3]; },
                                            [](const Tensor& upstream, const Tensor& output, const Tensors& x) {
                                              return Tensors{upstream * output, Tensor(), upstream * x[0], Tensor()};
                                            });
  const auto step = jit([&](const Tensor& a, const Tensor& b, const Tensor& c) {
    return value_and_grad([&] { return ops::sum(product(a, b, c, 2)); }, {a, b, c}).gradients;
  });
  const Tensors gradients = step(two(1.1F, 2), two(3, 4), two(5, 6));
  EXPECT_TRUE(has_values(gradients[0], {30, 96}));
  EXPECT_TRUE(has_values(gradients[1], {0, 0}));
  EXPECT_TRUE(has_values(gradients[2], {1.1, 2}));
}

TEST_P(CustomGradientTest, ANumberAdaptsItsTypeInside) {
  const auto times = ops::custom_gradient(
      [](const Tensors& x) { return x[0] * x[1]; },
      [](const Tensor& upstream, const Tensor&, const Tensors& x) { return Tensors{upstream * x[1], Tensor()}; });
  const auto step = jit([&](const Tensor& x) {
    return Tensors{times(x, 0.1), slope_of([&](const Tensor& v) { return times(v, 0.1); }, x)};
  });
  for (const Tensor& result : step(ops::ones({1}, DType::Float64))) EXPECT_TRUE(has_values(result, {0.1}, 0));
}

TEST_P(CustomGradientTest, RulesOnOneValueStayApart) {
  const auto sum = [](const Tensor& x) { return scaling(2)(x) + scaling(30)(x) + (400 * x); };
  EXPECT_TRUE(has_values(jit([&](const Tensor& x) { return slope_of(sum, x); })(two(1, 2)), {432, 432}));
}

TEST_P(CustomGradientTest, HigherDerivativesAreThoseOfTheRule) {
  // It claims that f' = x f, so f'' = f + x^2 f.
  const auto f = ops::custom_gradient(
      [](const Tensor& x) { return x + 1; },
      [](const Tensor& upstream, const Tensor& output, const Tensor& x) { return upstream * x * output; });
  const auto first = [&](const Tensor& x) { return slope_of(f, x); };
  EXPECT_TRUE(has_values(jit([&](const Tensor& x) { return slope_of(first, x); })(two(2, 3)), {15, 40}));
}

TEST_P(CustomGradientTest, CapturedWeightsKeepTheirGradient) {
  const Variable weight(two(3, 4));
  const auto reversed =
      ops::custom_gradient([&](const Tensor& x) { return weight * x; },
                           [](const Tensor& upstream, const Tensor&, const Tensor&) { return -upstream; });
  const auto step = jit([&](const Tensor& x) {
    return Tensors{slope_of(reversed, x), value_and_grad([&] { return ops::sum(reversed(x)); }, {weight}).gradients[0]};
  });
  const Tensors gradients = step(two(5, 6));
  EXPECT_TRUE(has_values(gradients[0], {-1, -1}));
  EXPECT_TRUE(has_values(gradients[1], {5, 6}));
}

TEST_P(CustomGradientTest, HoldsInLoopsBranchesAndJacobians) {
  const auto looped = [](const Tensor& x) {
    return ops::fori_loop(
               0, 3, [](const Tensor&, const TensorTree& v) -> TensorTree { return scaling(2)(v.leaf()); }, x)
        .leaf();
  };
  const auto branched = [](const Tensor& x) {
    return ops::cond(x[0] > 0, [&]() -> TensorTree { return scaling(5)(x); }, [&]() -> TensorTree { return x; }).leaf();
  };
  const auto step = jit([&](const Tensor& x) {
    return Tensors{slope_of(looped, x), slope_of(branched, x), jacobian([&] { return scaling(7)(x); }, {x})[0]};
  });
  const Tensors results = step(ops::ones({10}));
  EXPECT_TRUE(all_close(results[0], ops::full({10}, 8)));
  EXPECT_TRUE(all_close(results[1], ops::full({10}, 5)));
  EXPECT_TRUE(all_close(results[2], 7 * ops::eye(10)));
}

TEST_P(CustomGradientTest, WorksOnHalves) {
  const auto step = jit([](const Tensor& x) { return slope_of(scaling(3), x); });
  EXPECT_TRUE(same_bits(step(ops::ones({2}, DType::BFloat16)), ops::full({2}, 3, DType::BFloat16)));
}

TEST_P(CustomGradientTest, RefusesAGradientThatDoesNotFit) {
  const auto returning = [](const Tensors& gradients) {
    const auto f = ops::custom_gradient([](const Tensors& x) { return x[0]; },
                                        [=](const Tensor&, const Tensor&, const Tensors&) { return gradients; });
    jit([&](const Tensor& x) { return slope_of(f, x); })(two(1, 2));
  };
  EXPECT_TRUE(throws_with([&] { returning({}); }, {"custom_gradient", "each of 1 inputs, got 0"}));
  EXPECT_TRUE(throws_with([&] { returning({ops::ones({3})}); }, {"custom_gradient", "(2,)", "(3,)"}));
  EXPECT_TRUE(throws_with([&] { returning({ops::ones({2}, DType::Float64)}); }, {"float32", "float64"}));
}

TEST(CustomGradient, EagerlyBothFunctionsSeeValuesAndAreNotKept) {
  const auto seen = std::make_shared<std::vector<double>>();
  {
    const auto f = ops::custom_gradient([](const Tensor& x) { return Tensor::scalar(x.item() * 2, x.dtype()); },
                                        [seen](const Tensor& upstream, const Tensor& output, const Tensor& x) {
                                          *seen = {upstream.item(), output.item(), x.item()};
                                          return upstream * 9;
                                        });
    EXPECT_TRUE(has_values(slope_of(f, Tensor::scalar(3, DType::Float32)), {9}));
  }
  EXPECT_EQ(*seen, std::vector<double>({1, 6, 3}));
  EXPECT_EQ(seen.use_count(), 1);
}

TEST(CustomGradient, RefusesBadFunctionsAndInputs) {
  const auto rule = [](const Tensor& upstream, const Tensor&, const Tensor&) { return upstream; };
  const Tensor x = two(1, 2);
  EXPECT_TRUE(throws_with([&] { ops::custom_gradient(nullptr, rule); }, {"custom_gradient", "empty"}));
  EXPECT_TRUE(throws_with([] { ops::CustomGradient(nullptr, nullptr); }, {"custom_gradient", "empty"}));
  EXPECT_TRUE(throws_with([&] { scaling(1)(x, x); }, {"one input, got 2"}));
  EXPECT_TRUE(throws_with([] { scaling(1)(Tensor()); }, {"input 0 is undefined"}));
  EXPECT_TRUE(throws_with([&] { scaling(1)(x > 0); }, {"return floats", "bool"}));
  EXPECT_TRUE(throws_with([&] { ops::custom_gradient([](const Tensor&) { return Tensor(); }, rule)(x); }, {"nothing"}));
}

}  // namespace
}  // namespace cornu::testing
