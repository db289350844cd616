#include <cornu/layers/core/einsum_dense.h>
#include <cornu/layers/core/input.h>

#include "tests/support/layer_cases.h"

#include <algorithm>

namespace cornu::testing {
namespace {

using namespace layers;

// The values are from Keras.
std::vector<LayerCase> einsum_dense_cases() {
  const auto row = [](std::string name, const std::string& equation, const Shape& declared,
                      const EinsumDenseOptions& options, const std::vector<Shape>& weights, const Shape& output,
                      std::vector<double> expected) {
    return with_wave_weights(weights, {.name = std::move(name),
                                       .make = maker<EinsumDense>(options, equation, declared),
                                       .inputs = wave({2, 3, 2}),
                                       .output_shapes = {output},
                                       .expected = std::move(expected)});
  };
  return {
      row("letters", "abc,cde->abde", {kUnknown, 2, 1}, {.activation = "tanh", .bias_axes = "d"}, {{2, 2, 1}, {2, 1}},
          {2, 3, 2, 1},
          {-0.920492, -0.782449, -0.981232, -0.970032, -0.696127, -0.728121, 0.360414, 0.472709, -0.586311, -0.164153,
           -0.978705, -0.950294}),
      row("leading_dots", "...xy,yxz->...z", {2}, {.bias_axes = "z"}, {{2, 3, 2}, {2}}, {2, 2},
          {-0.755187, -0.631735, -1.722119, -0.737645}),
      row("trailing_dots", "ab...,bc->ac...", {2}, {.bias_axes = "c"}, {{3, 2}, {2, 1}}, {2, 2, 2},
          {-1.828389, -2.225241, -0.935830, -2.048359, 0.206606, -0.252202, 0.883719, 0.964579}),
      row("no_bias", "...b,bc->...c", {4}, {}, {{2, 4}}, {2, 3, 4}, {}),
  };
}
INSTANTIATE_TEST_SUITE_P(EinsumDense, LayerCheck, ::testing::ValuesIn(einsum_dense_cases()), layer_case_name);

TEST(EinsumDense, ScalesItsKernelByTheAxesThatTheEquationSums) {
  EinsumDense layer("ab,bcd->acd", {10, 20});
  layer.build_for({kUnknown, 100});
  const double limit = std::sqrt(6.0 / (100 + (10 * 20)));
  const float largest = std::ranges::max(layer.kernel().value().to_vector());
  EXPECT_LE(largest, limit);
  EXPECT_GT(largest, 0.99 * limit);
}

TEST(EinsumDense, NamesWhatDoesNotFit) {
  for (const char* equation : {"ab->a", "ab,bc", "...b,bc->c", "a1,1c->ac", "aa,ac->ac", ""}) {
    EXPECT_TRUE(throws_with([&] { EinsumDense(equation, {2}); }, {"equation must be like"})) << equation;
  }
  EXPECT_TRUE(throws_with([] { EinsumDense("ab,bc->ad", {2}); }, {"\"d\" of the output"}));
  EXPECT_TRUE(throws_with([] { EinsumDense("ab,bc->ac", {2}, {.bias_axes = "b"}); }, {"\"b\" of bias_axes"}));
  EXPECT_TRUE(throws_with([] { EinsumDense("ab,bc->ac", {2})(Input({3, 4})); }, {"rank 2", "(None, 3, 4)"}));
  EXPECT_TRUE(throws_with([] { EinsumDense("ab,bc->ac", {2, 2})(Input({3})); }, {"output_shape (2, 2)"}));
  EXPECT_TRUE(throws_with([] { EinsumDense("ab,bc->ac", {2})(Input({kUnknown})); }, {"\"b\"", "must be known"}));
  EXPECT_TRUE(throws_with([] { EinsumDense("abc,cd->abd", {5, 2})(Input({3, 4})); }, {"5", "(None, 3, 4)"}));
}

}  // namespace
}  // namespace cornu::testing
