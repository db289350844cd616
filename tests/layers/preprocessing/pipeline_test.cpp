#include <cornu/core/ops/reduction.h>
#include <cornu/layers/core/masking.h>
#include <cornu/layers/preprocessing/pipeline.h>
#include <cornu/layers/preprocessing/rescaling.h>
#include <cornu/layers/regularization/dropout.h>

#include "tests/support/layer_cases.h"

namespace cornu::testing {
namespace {

using namespace layers;

LayerCase pipeline_case() {
  return {.name = "in_order",
          .make = [](DType dtype) -> Ref<Layer> {
            return Pipeline({Rescaling(2, {.offset = -2, .dtype = dtype}), Masking({.dtype = dtype})});
          },
          .inputs = from_one({2, 2, 1}),
          .output_shapes = {{2, 2, 1}},
          .expected = {0, 2, 4, 6},
          .expected_mask = {0, 1, 1, 1},
          .check_gradients = false};
}
INSTANTIATE_TEST_SUITE_P(Pipeline, LayerCheck, ::testing::Values(pipeline_case()), layer_case_name);

TEST(Pipeline, IsInTrainingUnlessToldOtherwise) {
  Pipeline pipeline({Dropout(0.5, {.seed = 1})});
  const Tensor x = from_one({100});
  EXPECT_EQ(ops::min(pipeline(x)).item(), 0);
  EXPECT_TRUE(same_bits(pipeline(x, {.training = false}), x));
}

TEST(Pipeline, NamesWhatDoesNotFit) {
  expect_refusals({{[] { Pipeline(std::vector<Ref<Layer>>()); }, {"Pipeline: layers", "at least one"}},
                   {[] { Pipeline({Identity(), nullptr}); }, {"number 2 is empty"}}});
}

}  // namespace
}  // namespace cornu::testing
