#include <cornu/layers/activation/relu.h>

#include "tests/support/layer_cases.h"

namespace cornu::testing {
namespace {

using layers::ReLU;

std::vector<LayerCase> relu_cases() {
  const auto row = [](std::string name, const ReLU::Options& options, std::vector<double> expected,
                      Config config = {}) {
    return LayerCase{.name = std::move(name),
                     .make = maker<ReLU>(options),
                     .inputs = floats({2, 2, 1}, {-2, 0.5, 1.5, 4}).with_mask(bits({2, 2}, "1011")),
                     .output_shapes = {{2, 2, 1}},
                     .expected = std::move(expected),
                     .expected_mask = {1, 0, 1, 1},
                     .config = std::move(config)};
  };
  return {row("plain", {}, {0, 0.5, 1.5, 4},
              Config::dict({{"max_value", {}}, {"negative_slope", 0.0}, {"threshold", 0.0}})),
          row("capped", {.max_value = 3}, {0, 0.5, 1.5, 3}), row("leaky", {.negative_slope = 0.1}, {-0.2, 0.5, 1.5, 4}),
          row("all_three", {.max_value = 3, .negative_slope = 0.1, .threshold = 1}, {-0.3, -0.05, 1.5, 3})};
}
INSTANTIATE_TEST_SUITE_P(ReLU, LayerCheck, ::testing::ValuesIn(relu_cases()), layer_case_name);

TEST(ReLU, KeepsNaN) {
  for (const ReLU::Options& options : {ReLU::Options{}, {.max_value = 3}, {.threshold = 1}}) {
    EXPECT_TRUE(has_values(ReLU(options)(floats({1, 1}, {NAN})), {NAN}));
  }
}

TEST(ReLU, RefusesNegativeArguments) {
  EXPECT_TRUE(throws_with([] { ReLU({.negative_slope = -1}); }, {"ReLU", "negative_slope", "-1"}));
}

}  // namespace
}  // namespace cornu::testing
