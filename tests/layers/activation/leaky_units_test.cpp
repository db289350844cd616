#include <cornu/layers/activation/leaky_units.h>
#include <cornu/layers/core/dense.h>
#include <cornu/layers/core/input.h>

#include "tests/support/layer_cases.h"

namespace cornu::testing {
namespace {

using namespace layers;

std::vector<LayerCase> leaky_cases() {
  const auto row = [](LayerCase test) {
    test.inputs = floats({1, 2, 2}, {-2, -0.5, 1.5, -4}).with_mask(bits({1, 2}, "10"));
    test.output_shapes = {{1, 2, 2}};
    test.expected_mask = {1, 0};
    for (const Tensor& weight : test.weights) test.trainable_shapes.push_back(weight.shape());
    return test;
  };
  return {
      row({.name = "leaky",
           .make = maker<LeakyReLU>(),
           .expected = {-0.6, -0.15, 1.5, -1.2},
           .config = Config::dict({{"negative_slope", 0.3}})}),
      row({.name = "elu",
           .make = maker<ELU>({.alpha = 2}),
           .expected = {2 * std::expm1(-2), 2 * std::expm1(-0.5), 1.5, 2 * std::expm1(-4)},
           .config = Config::dict({{"alpha", 2.0}})}),
      row({.name = "trained",
           .make = maker<PReLU>(),
           .weights = {floats({2, 2}, {1, 2, 3, -1})},
           .expected = {-2, -1, 1.5, 4}}),
      row({.name = "trained_and_shared",
           .make = maker<PReLU>({.shared_axes = 1}),
           .weights = {floats({1, 2}, {3, 2})},
           .expected = {-6, -1, 1.5, -8},
           .config = Config::dict({{"alpha_initializer", saved("keras.initializers", "Zeros")},
                                   {"alpha_regularizer", {}},
                                   {"alpha_constraint", {}},
                                   {"shared_axes", Config::list({1})}})}),
      row({.name = "as_an_activation",
           .make =
               [](DType dtype) {
                 return Dense(2, {.activation = LeakyReLU({.negative_slope = 0.5, .dtype = dtype}),
                                  .use_bias = false,
                                  .dtype = dtype});
               },
           .weights = {floats({2, 2}, {1, 0, 0, 1})},
           .expected = {-1, -0.25, 1.5, -2}}),
  };
}
INSTANTIATE_TEST_SUITE_P(LeakyUnits, LayerCheck, ::testing::ValuesIn(leaky_cases()), layer_case_name);

TEST(LeakyUnits, NameWhatDoesNotFit) {
  EXPECT_TRUE(throws_with([] { LeakyReLU({.negative_slope = -1}); }, {"LeakyReLU: negative_slope must be 0 or more"}));
  EXPECT_TRUE(throws_with([] { PReLU({.shared_axes = 0}); }, {"PReLU: shared_axes must be positive"}));
  EXPECT_TRUE(throws_with([] { PReLU()(Input({kUnknown, 2})); }, {"axis 1 must be known or among the shared_axes"}));
  EXPECT_TRUE(throws_with([] { Dense(2, {.activation = PReLU()})(Input({2})); }, {"PReLU", "has weights"}));
}

}  // namespace
}  // namespace cornu::testing
