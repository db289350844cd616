#include <cornu/layers/core/input.h>
#include <cornu/layers/reshaping/reshape.h>

#include "tests/support/layer_cases.h"

namespace cornu::testing {
namespace {

using namespace layers;

std::vector<LayerCase> rearranging_cases() {
  const Tensor x = floats({1, 2, 3}, {1, 2, 3, 4, 5, 6});
  return {
      {.name = "reshape",
       .make = maker<Reshape>({}, Ints{3, -1, 1}),
       .inputs = x,
       .output_shapes = {{1, 3, 2, 1}},
       .expected = {1, 2, 3, 4, 5, 6},
       .config = Config::dict({{"target_shape", Config::list({3, -1, 1})}})},
      {.name = "permute",
       .make = maker<Permute>({}, Ints{2, 1}),
       .inputs = x,
       .output_shapes = {{1, 3, 2}},
       .expected = {1, 4, 2, 5, 3, 6},
       .config = Config::dict({{"dims", Config::list({2, 1})}})},
      {.name = "repeat_vector",
       .make = maker<RepeatVector>({}, 2),
       .inputs = floats({2, 2}, {1, 2, 3, 4}),
       .output_shapes = {{2, 2, 2}},
       .expected = {1, 2, 1, 2, 3, 4, 3, 4},
       .config = Config::dict({{"n", 2}})},
  };
}
INSTANTIATE_TEST_SUITE_P(Rearranging, LayerCheck, ::testing::ValuesIn(rearranging_cases()), layer_case_name);

TEST(Reshape, TakesUnknownSizesAndEmptyBatches) {
  EXPECT_EQ(Reshape({-1, 7})(Input({kUnknown, 2})).leaf().shape(), Shape({kUnknown, kUnknown, 7}));
  EXPECT_EQ(Reshape({4, 7})(Input({kUnknown, 2})).leaf().shape(), Shape({kUnknown, 4, 7}));
  EXPECT_EQ(Reshape({-1})(wave({0, 2, 3})).leaf().shape(), Shape({0, 6}));
}

TEST(Reshape, NamesWhatDoesNotFit) {
  EXPECT_TRUE(throws_with([] { Reshape({-1, -1}); }, {"at most one -1"}));
  EXPECT_TRUE(throws_with([] { Reshape({4, -1})(Input({2, 3})); }, {"(2, 3)", "(4, -1)"}));
  EXPECT_TRUE(throws_with([] { Permute({0, 1}); }, {"each of 1 to 2 once", "(0, 1)"}));
  EXPECT_TRUE(throws_with([] { Permute({2, 1})(wave({2, 3})); }, {"Permute", "(2, 3)"}));
  EXPECT_TRUE(throws_with([] { RepeatVector(0); }, {"n must be positive"}));
}

}  // namespace
}  // namespace cornu::testing
