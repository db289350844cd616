#include <cornu/layers/merging/merge.h>

#include "tests/support/layer_cases.h"

namespace cornu::testing {
namespace {

using namespace layers;

std::vector<LayerCase> merge_cases() {
  const Tensor a = floats({2, 2, 1}, {1, -2, 3, 4});
  const Tensor b = floats({2, 2, 1}, {5, 6, -7, 2});
  const Tensor c = floats({2, 2, 1}, {0, 2, 1, 6});
  const Tensor masked_a = a.with_mask(bits({2, 2}, "1100"));
  const Tensor masked_b = b.with_mask(bits({2, 2}, "1010"));
  const auto row = [](const std::string& name, const auto& make, const TensorTree& inputs,
                      const std::vector<double>& expected, const std::vector<double>& mask = {},
                      const Shape& shape = {2, 2, 1}) {
    return LayerCase{.name = name,
                     .make = make,
                     .inputs = inputs,
                     .output_shapes = {shape},
                     .expected = expected,
                     .expected_mask = mask};
  };
  const Tensor u = floats({2, 2}, {3, 4, 1, 0});
  const Tensor v = floats({2, 2}, {4, 3, -2, 2});
  LayerCase dot = row("dot_of_vectors", maker<Dot, DotOptions>({}, Axes(-1)), {u, v}, {24, -2}, {}, {2, 1});
  dot.config = Config::dict({{"axes", -1}, {"normalize", false}});
  return {
      row("add", maker<Add>(), {a, b, c}, {6, 6, -3, 12}),
      row("add_of_one", maker<Add>(), TensorTree::list({a}), {1, -2, 3, 4}),
      row("subtract", maker<Subtract>(), {a, b}, {-4, -8, 10, 2}),
      row("multiply", maker<Multiply>(), {a, b}, {5, -12, -21, 8}),
      row("average", maker<Average>(), {a, b, c}, {2, 2, -1, 4}),
      row("maximum", maker<Maximum>(), {a, b, c}, {5, 6, 3, 6}),
      row("minimum", maker<Minimum>(), {a, b, c}, {0, -2, -7, 2}),
      row("lower_rank_gains_an_axis_after_the_batch", maker<Add>(), {a, floats({2, 1}, {10, 20})}, {11, 8, 23, 24}),
      row("add_masked", maker<Add>(), {masked_a, masked_b}, {6, 4, -4, 6}, {1, 1, 1, 0}),
      row("add_half_masked", maker<Add>(), {a, masked_b}, {6, 4, -4, 6}),
      row("multiply_masked", maker<Multiply>(), {masked_a, masked_b}, {5, -2, -7, 0}, {1, 1, 1, 0}),
      row("multiply_half_masked", maker<Multiply>(), {a, masked_b}, {5, -2, -21, 4}),
      row("maximum_masked", maker<Maximum>(), {masked_a, masked_b}, {5, -2, -7, 4}, {1, 1, 1, 0}),
      row("concatenate", maker<Concatenate>(), {a, b}, {1, 5, -2, 6, 3, -7, 4, 2}, {}, {2, 2, 2}),
      row("concatenate_masked_features", maker<Concatenate>(), {masked_a, masked_b}, {}, {1, 1, 1, 0}, {2, 2, 2}),
      row("concatenate_masked_steps", maker<Concatenate>({.axis = 1}), {masked_a, b}, {1, -2, 5, 6, 3, 4, -7, 2},
          {1, 1, 1, 1, 0, 0, 1, 1}, {2, 4, 1}),
      dot,
      row("cosine", maker<Dot, DotOptions>({.normalize = true}, Axes(1)), {u, v}, {0.96, -std::sqrt(0.5)}, {}, {2, 1}),
      row("dot_drops_masks", maker<Dot, DotOptions>({}, Axes(1)), {masked_a, u}, {-5, 3}, {}, {2, 1}),
      // From Keras.
      row("dot_along_two_axes", maker<Dot, DotOptions>({}, Axes{1, 2}), {wave({2, 3, 2}), wave({2, 1, 3}, 1)},
          {1.203508, 1.161164, -0.292219, -1.017103}),
  };
}
INSTANTIATE_TEST_SUITE_P(Merge, LayerCheck, ::testing::ValuesIn(merge_cases()), layer_case_name);

TEST(Merge, NamesWhatDoesNotFit) {
  const Tensor x = wave({2, 3});
  const Tensor y = wave({2, 4});
  EXPECT_TRUE(throws_with([&] { Add({.name = "sum"})(x); }, {"Add \"sum\"", "a list of tensors"}));
  EXPECT_TRUE(throws_with([&] { Subtract()({x, x, x}); }, {"a list of 2 tensors"}));
  EXPECT_TRUE(throws_with([&] { Add()({x, y}); }, {"(2, 3)", "(2, 4)"}));
  EXPECT_TRUE(throws_with([&] { Add()({x, x}, {.mask = bits({2}, "10")}); }, {"a list of 2 masks"}));
  EXPECT_TRUE(throws_with([&] { Concatenate({.axis = 0})({x, y}); }, {"(2, 3)", "(2, 4)"}));
  EXPECT_TRUE(throws_with([&] { Dot(1)({x, y}); }, {"(2, 3)", "(2, 4)"}));
  EXPECT_TRUE(throws_with([&] { Dot(0)({x, x}); }, {"batch axis"}));
  EXPECT_TRUE(throws_with([] { Dot({1, 2, 3}); }, {"axes", "[1, 2, 3]"}));
}

}  // namespace
}  // namespace cornu::testing
