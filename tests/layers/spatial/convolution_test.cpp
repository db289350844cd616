// The ops' own table has Keras's values for more strides and paddings.

#include <cornu/layers/convolution/conv_transpose.h>
#include <cornu/layers/convolution/depthwise_conv.h>
#include <cornu/layers/core/input.h>

#include "tests/support/layer_cases.h"

namespace cornu::testing {
namespace {

using namespace layers;

/// The row with these weights, all trainable.
LayerCase with_weights(const Tensors& weights, LayerCase row) {
  row.weights = weights;
  for (const Tensor& weight : weights) row.trainable_shapes.push_back(weight.shape());
  return row;
}

/// The defaults that all convolutions share, those of the kernels with these prefixes, and `own`.
Config convolution_config(const std::vector<std::string>& kernels, const std::vector<Config::Entry>& own) {
  Config config = Config::dict({{"kernel_size", Config::list({2})},
                                {"strides", Config::list({1})},
                                {"padding", "valid"},
                                {"data_format", "channels_last"},
                                {"dilation_rate", Config::list({1})},
                                {"activation", "linear"},
                                {"use_bias", true},
                                {"activity_regularizer", {}}});
  const auto add_weight = [&](const std::string& prefix, const Config& initializer) {
    config.set(prefix + "_initializer", initializer);
    config.set(prefix + "_regularizer", {});
    config.set(prefix + "_constraint", {});
  };
  const Config glorot = Config::dict({{"seed", {}}, {"input_axes", {}}, {"output_axes", {}}});
  for (const std::string& kernel : kernels) add_weight(kernel, saved("keras.initializers", "GlorotUniform", glorot));
  add_weight("bias", saved("keras.initializers", "Zeros"));
  for (const auto& [key, value] : own) config.set(key, value);
  return config;
}

std::vector<LayerCase> convolution_cases() {
  const std::string first = "channels_first";
  // The channels are 1, 3, 5 and 2, 4, 6.
  const Tensor steps = from_one({1, 3, 2});
  const Tensor depthwise = floats({2, 2, 1}, {1, 10, 2, -1});
  return {
      with_weights({floats({2, 1, 1}, {1, 10}), floats({1}, {0.5})},
                   plain_case("transpose_1d", maker<Conv1DTranspose, ConvTransposeOptions>({}, 1, 2),
                              from_one({1, 3, 1}), {1, 4, 1}, {1.5, 12.5, 23.5, 30.5},
                              convolution_config({"kernel"}, {{"filters", 1}, {"output_padding", {}}}))),
      with_weights({from_one({1, 2, 2, 1}), floats({2}, {0, 100})},
                   plain_case("transpose_2d_first",
                              maker<Conv2DTranspose, ConvTransposeOptions>(
                                  {.strides = {1, 2}, .output_padding = {0, 1}, .data_format = first}, 2, Ints{1, 2}),
                              from_one({1, 1, 1, 2}), {1, 2, 1, 5}, {1, 3, 2, 6, 0, 102, 104, 104, 108, 100})),
      // Wide enough for the cpu backend's library.
      with_wave_weights(
          {{3, 3, 3, 8, 8}},
          plain_case("transpose_3d_same",
                     maker<Conv3DTranspose, ConvTransposeOptions>(
                         {.strides = 2, .padding = "same", .activation = "tanh", .use_bias = false}, 8, 3),
                     wave({1, 1, 2, 1, 8}), {1, 2, 4, 2, 8}, {})),
      with_weights({depthwise, floats({2}, {0, 100})},
                   plain_case("depthwise_1d", maker<DepthwiseConv1D, DepthwiseConvOptions>({}, 2), steps, {1, 2, 2},
                              {7, 116, 13, 134}, convolution_config({"depthwise"}, {{"depth_multiplier", 1}}))),
      with_weights({from_one({1, 1, 2, 2})},
                   plain_case("depthwise_2d_multiplied_first",
                              maker<DepthwiseConv2D, DepthwiseConvOptions>(
                                  {.depth_multiplier = 2, .data_format = first, .use_bias = false}, 1),
                              floats({1, 2, 1, 1}, {1, 10}), {1, 4, 1, 1}, {1, 2, 30, 40})),
      with_wave_weights({{3, 3, 12, 1}, {12}},
                        plain_case("depthwise_2d_wide",
                                   maker<DepthwiseConv2D, DepthwiseConvOptions>({.strides = 2, .padding = "same"}, 3),
                                   wave({2, 4, 3, 12}), {2, 2, 2, 12}, {})),
      with_weights(
          {depthwise, floats({1, 2, 1}, {2, -1}), floats({1}, {100})},
          plain_case("separable_1d", maker<SeparableConv1D, SeparableConvOptions>({}, 1, 2), steps, {1, 2, 1}, {98, 92},
                     convolution_config({"depthwise", "pointwise"}, {{"filters", 1}, {"depth_multiplier", 1}}))),
      with_wave_weights({{2, 2, 2, 2}, {1, 1, 4, 3}, {3}},
                        plain_case("separable_2d_dilated_first",
                                   maker<SeparableConv2D, SeparableConvOptions>(
                                       {.data_format = first, .dilation_rate = 2, .depth_multiplier = 2}, 3, 2),
                                   wave({2, 2, 4, 3}), {2, 3, 2, 1}, {})),
  };
}
INSTANTIATE_TEST_SUITE_P(Convolution, LayerCheck, ::testing::ValuesIn(convolution_cases()), layer_case_name);

TEST(Convolution, NamesWhatDoesNotFit) {
  expect_refusals({
      {[] { Conv2DTranspose(1, 3, {.strides = {2, 1}, .output_padding = 1}); },
       {"Conv2DTranspose: output_padding must be less than strides"}},
      {[] { Conv1DTranspose(1, 3, {.output_padding = -1}); }, {"output_padding must be 0 or more"}},
      {[] { Conv1DTranspose(1, 3, {.strides = 2, .dilation_rate = 2}); }, {"can't both be above 1"}},
      {[] { DepthwiseConv1D(3, {.padding = "causal"}); }, {"DepthwiseConv1D: padding must be", "causal"}},
      {[] { SeparableConv2D(1, 3, {.depth_multiplier = 0}); }, {"SeparableConv2D: depth_multiplier must be positive"}},
      {[] { DepthwiseConv2D(3)(Input({4, 4, kUnknown})); }, {"DepthwiseConv2D", "channels of its input must be known"}},
  });
}

}  // namespace
}  // namespace cornu::testing
