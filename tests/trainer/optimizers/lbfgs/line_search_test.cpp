#include <cornu/trainer/optimizers/lbfgs/line_search.h>

#include <gtest/gtest.h>

#include <cmath>
#include <functional>

namespace cornu::optimizers {
namespace {

TEST(LineSearch, MeetsTheStrongWolfeConditionsFromAnyFirstStep) {
  const std::vector<std::function<LinePoint(double)>> lines = {
      [](double s) { return LinePoint{s, (s - 3) * (s - 3), 2 * (s - 3)}; },
      [](double s) { return LinePoint{s, -s / ((s * s) + 2), ((s * s) - 2) / std::pow((s * s) + 2, 2)}; },
      [](double s) { return LinePoint{s, std::exp(s) - (50 * s), std::exp(s) - 50}; },
      [](double s) { return LinePoint{s, std::hypot(s - 1, 0.01), (s - 1) / std::hypot(s - 1, 0.01)}; },
      [](double s) { return LinePoint{s, -std::log(1 - s) - (5 * s), (1 / (1 - s)) - 5}; },
  };
  for (size_t i = 0; i < lines.size(); ++i) {
    for (const double first : {1e-4, 0.1, 1.0, 10.0, 1e4}) {
      SCOPED_TRACE(::testing::Message() << "line " << i << " from " << first);
      const LinePoint origin = lines[i](0);
      const std::optional<LinePoint> found = search_line(lines[i], origin, first, 25);
      ASSERT_TRUE(found);
      EXPECT_LE(found->value, origin.value + (1e-4 * found->step * origin.slope));
      EXPECT_LE(std::abs(found->slope), -0.9 * origin.slope);
    }
  }
}

TEST(LineSearch, SettlesForTheLowestPointWhenProbesRunOut) {
  std::vector<double> values;
  const auto endless = [&](double s) { return LinePoint{s, values.emplace_back(-s), -1}; };
  const std::optional<LinePoint> found = search_line(endless, {0, 0, -1}, 1, 3);
  ASSERT_EQ(values.size(), 3);
  ASSERT_TRUE(found);
  EXPECT_EQ(found->value, values.back());
}

}  // namespace
}  // namespace cornu::optimizers
