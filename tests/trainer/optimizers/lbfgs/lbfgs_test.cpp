#include <cornu/core/ops/ops.h>
#include <cornu/trainer/optimizers/lbfgs.h>

#include "tests/support/support.h"

#include <algorithm>
#include <cmath>

namespace cornu::testing {
namespace {

using optimizers::lbfgs_minimize;
using optimizers::LbfgsEnd;
using optimizers::LbfgsOptions;
using optimizers::LbfgsResult;

/// Rosenbrock's valley from its usual start. The minimum is 0, at (1, 1).
struct Valley {
  Variable x{Tensor::scalar(-1.2, DType::Float64)};
  Variable y{Tensor::scalar(1, DType::Float64)};

  Tensor loss() const { return (100 * ops::square(y - (x * x))) + ops::square(1 - x); }
  LbfgsResult minimize(const LbfgsOptions& options = {}) const {
    return lbfgs_minimize([&] { return loss(); }, {x, y}, options);
  }
};

using LbfgsTest = SettingTest;
CORNU_IN_EVERY_SETTING(LbfgsTest);

TEST_P(LbfgsTest, FollowsACurvedValleyDownhillWithOneProgram) {
  const Valley valley;
  std::vector<double> losses;
  const int64_t before = programs_compiled();
  const LbfgsResult result = valley.minimize({.callback = [&](int64_t iteration, double loss) {
    losses.push_back(loss);
    EXPECT_EQ(iteration, std::ssize(losses));
    EXPECT_NEAR(valley.loss().item(), loss, 1e-12);
    return true;
  }});
  EXPECT_EQ(result.end, LbfgsEnd::Converged);
  EXPECT_TRUE(has_values(ops::stack({valley.x, valley.y}), {1, 1}, 1e-7));
  EXPECT_LT(result.evaluations, 60);  // Steepest descent takes thousands.
  EXPECT_GT(result.evaluations, result.iterations);
  EXPECT_EQ(result.iterations, std::ssize(losses));
  EXPECT_EQ(result.loss, losses.back());
  EXPECT_TRUE(std::ranges::is_sorted(losses, std::greater()));
  EXPECT_EQ(programs_compiled() - before, GetParam().mode == Mode::Eager ? 0 : 1);
}

TEST_P(LbfgsTest, SolvesLeastSquaresInVariablesOfAnyShapeAndType) {
  const Tensor x = random_tensor({40, 3}, 1);
  const Tensor true_kernel = random_tensor({3, 2}, 2);
  const Tensor y = ops::matmul(x, true_kernel) + 0.5;
  const Variable kernel(ops::zeros({3, 2}));
  const Variable bias(ops::zeros({2}, DType::Float64));
  const Variable unused(ops::ones({4}));
  lbfgs_minimize([&] { return ops::mean(ops::square(ops::matmul(x, kernel) + bias - y)); }, {kernel, unused, bias},
                 {.history_size = 3});
  EXPECT_TRUE(all_close(kernel, true_kernel));
  EXPECT_TRUE(has_values(bias, {0.5, 0.5}));
  EXPECT_TRUE(same_bits(unused, ops::ones({4})));
}

TEST_P(LbfgsTest, ShortensAStepToWhereTheLossIsNotFinite) {
  const Variable x(Tensor::scalar(0.5, DType::Float64));  // The first step has length 1.
  EXPECT_EQ(lbfgs_minimize([&] { return (100 * x) - ops::log(x); }, {x}).end, LbfgsEnd::Converged);
  EXPECT_TRUE(has_values(x, {0.01}, 1e-8));
}

TEST_P(LbfgsTest, AnErrorLeavesTheLastWholeIteration) {
  const Valley valley;
  double last = 0;
  const auto loss = [&] {
    ops::check(valley.x < 0.5, valley.x, "x reached {}");
    return valley.loss();
  };
  const auto note = [&](int64_t, double value) {
    last = value;
    return true;
  };
  EXPECT_TRUE(throws_with([&] { lbfgs_minimize(loss, {valley.x, valley.y}, {.callback = note}); }, {"x reached"}));
  EXPECT_NEAR(valley.loss().item(), last, 1e-12);
}

TEST(Lbfgs, EndsAsItIsTold) {
  const auto outcome = [](const LbfgsOptions& options) {
    const Valley valley;
    const LbfgsResult result = valley.minimize(options);
    EXPECT_NEAR(valley.loss().item(), result.loss, 1e-12);
    return std::pair(result.end, result.iterations);
  };
  EXPECT_EQ(outcome({.max_iterations = 0}), std::pair(LbfgsEnd::MaxIterations, 0L));
  EXPECT_EQ(outcome({.max_iterations = 5}), std::pair(LbfgsEnd::MaxIterations, 5L));
  EXPECT_EQ(outcome({.gradient_tolerance = 216}), std::pair(LbfgsEnd::Converged, 0L));  // The slope is -215.6.
  EXPECT_EQ(outcome({.loss_tolerance = 1e6}), std::pair(LbfgsEnd::Converged, 1L));
  EXPECT_EQ(outcome({.max_line_search = 1}), std::pair(LbfgsEnd::NoDescent, 0L));
  EXPECT_EQ(outcome({.callback = [](int64_t i, double) { return i < 3; }}), std::pair(LbfgsEnd::Stopped, 3L));
}

TEST(Lbfgs, AWrongGradientFindsNoDescent) {
  const Variable x(ops::ones({2}));
  const auto uphill =
      ops::custom_gradient([](const Tensor& v) { return v * v; },
                           [](const Tensor& upstream, const Tensor&, const Tensor&) { return -upstream; });
  EXPECT_EQ(lbfgs_minimize([&] { return ops::sum(uphill(x)); }, {x}).end, LbfgsEnd::NoDescent);
  EXPECT_TRUE(same_bits(x, ops::ones({2})));
}

TEST(Lbfgs, RefusesBadProblems) {
  const Valley valley;
  const std::vector<std::pair<LbfgsOptions, std::string>> bad_options = {
      {{.max_iterations = -1}, "max_iterations"},
      {{.history_size = 0}, "history_size"},
      {{.gradient_tolerance = std::nan("")}, "gradient_tolerance"},
      {{.loss_tolerance = -1}, "loss_tolerance"},
      {{.max_line_search = 0}, "max_line_search"},
  };
  for (const auto& bad : bad_options) {
    EXPECT_TRUE(throws_with([&] { valley.minimize(bad.first); }, {"lbfgs_minimize", bad.second}));
  }
  const std::vector<std::pair<Variables, std::string>> bad_variables = {
      {{}, "no variables"},
      {{valley.x, valley.x}, "twice"},
      {{Variable(ops::ones({1}, DType::Int32), {.name = "count"})}, "\"count\" is int32"},
      {{Variable(ops::ones({1}), {.constraint = [](const Tensor& v) { return v; }})}, "constraint"},
  };
  for (const auto& bad : bad_variables) {
    EXPECT_TRUE(throws_with([&] { lbfgs_minimize([&] { return valley.loss(); }, bad.first); }, {bad.second}));
  }
  EXPECT_TRUE(throws_with([&] { lbfgs_minimize([&] { return ops::log(valley.x); }, {valley.x}); }, {"finite", "nan"}));
  EXPECT_TRUE(
      throws_with([&] { lbfgs_minimize([&] { return valley.x * ops::ones({2}); }, {valley.x}); }, {"one float"}));
  EXPECT_TRUE(throws_with([&] { jit([&] { valley.minimize(); }, {.mode = Mode::Graph})(); }, {"compiled step"}));
  EXPECT_TRUE(has_values(valley.x, {-1.2}, 0));
}

}  // namespace
}  // namespace cornu::testing
