#include <cornu/core/ops/operators.h>
#include <cornu/layers/core/lambda.h>

#include "tests/support/layer_cases.h"

namespace cornu::testing {
namespace {

using layers::Lambda;
using layers::LambdaOptions;

Tensor squared(const Tensor& x) { return x * x; }

TensorTree scaled_in_training(const TensorTree& inputs, const CallOptions& options) {
  return (inputs[0].leaf() + inputs[1].leaf()) * (options.training ? options.setting("factor").as_real() : 1.0);
}

TensorTree second_mask(const TensorTree& /*inputs*/, const TensorTree& mask) { return mask.is_none() ? mask : mask[1]; }

std::vector<LayerCase> lambda_cases() {
  register_lambda("squared", squared);
  register_lambda("scaled", scaled_in_training, second_mask);
  const Tensor x = floats({2, 1}, {2, -3});
  return {{.name = "of_a_tensor",
           .make = maker<Lambda, LambdaOptions>({.name = "squared"}, LambdaFunction(squared)),
           .inputs = x,
           .output_shapes = {{2, 1}},
           .expected = {4, 9}},
          {.name = "with_arguments_and_a_mask",
           .make = maker<Lambda, LambdaOptions>(
               {.mask = second_mask, .arguments = Config::dict({{"factor", 5}}), .name = "scaled"},
               LambdaFunction(scaled_in_training)),
           .inputs = {x, x.with_mask(bits({2}, "01"))},
           .options = {.training = true},
           .output_shapes = {{2, 1}},
           .expected = {20, -30},
           .expected_mask = {0, 1}}};
}
INSTANTIATE_TEST_SUITE_P(Lambda, LayerCheck, ::testing::ValuesIn(lambda_cases()), layer_case_name);

TEST(Lambda, LoadsPythonCodeOnlyAsTheFunctionRegisteredUnderItsName) {
  const Config bytecode =
      Config::dict({{"class_name", "__lambda__"}, {"config", Config::dict({{"code", "4wEAAA=="}})}});
  Config config = Config::dict({{"name", "from_python"}, {"function", bytecode}, {"arguments", Config::dict()}});
  register_lambda("another", squared);
  EXPECT_TRUE(throws_with([&] { Lambda::from_config(config); }, {"never run", "register_lambda(\"from_python\""}));

  config.set("name", "another");
  EXPECT_TRUE(has_values(Lambda::from_config(config)(floats({1}, {3})), {9}));
  EXPECT_EQ(Lambda::from_config(config).get_config()["function"]["config"], Config("another"));

  config.set("mask", bytecode);
  EXPECT_TRUE(throws_with([&] { Lambda::from_config(config); }, {"another", "mask"}));
}

}  // namespace
}  // namespace cornu::testing
