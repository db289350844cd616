#include <cornu/core/ops/ops.h>
#include <cornu/layers/activation/activation.h>
#include <cornu/layers/convolution/conv.h>
#include <cornu/layers/core/dense.h>
#include <cornu/layers/core/input.h>
#include <cornu/layers/pooling/pooling.h>
#include <cornu/layers/preprocessing/rescaling.h>
#include <cornu/layers/regularization/dropout.h>
#include <cornu/layers/reshaping/flatten.h>

#include "tests/support/layer_check.h"

namespace cornu::testing {
namespace {

/// 0, 1, 2 and so on.
Tensor counting(const Shape& shape) {
  std::vector<float> values(static_cast<size_t>(shape.numel()));
  for (size_t i = 0; i < values.size(); ++i) values[i] = static_cast<float>(i);
  return {values, shape};
}

Tensor filled(const Shape& shape, float value) {
  return {std::vector<float>(static_cast<size_t>(shape.numel()), value), shape};
}

Config sizes(const Ints& values) { return write_config(values); }

/// What Keras 3.15 writes for a kernel and a bias of default settings, after these entries.
Config with_default_weights(std::vector<Config::Entry> entries) {
  Config config = Config::dict(std::move(entries));
  config.set("use_bias", true);
  config.set("kernel_initializer", saved("keras.initializers", "GlorotUniform",
                                         Config::dict({{"seed", {}}, {"input_axes", {}}, {"output_axes", {}}})));
  config.set("bias_initializer", saved("keras.initializers", "Zeros"));
  for (const char* key : {"kernel_regularizer", "bias_regularizer", "kernel_constraint", "bias_constraint"}) {
    config.set(key, {});
  }
  return config;
}

std::vector<LayerCase> first_layer_cases() {
  using namespace layers;
  const Tensor steps = random_tensor({1, 3, 2}, 1).with_mask(Tensor({true, false, true}, {1, 3}));
  return {
      {.name = "dense",
       .make = [](DType d) { return Dense(2, {.activation = "relu", .dtype = d}); },
       .inputs = Tensor({1.F, 2.F, 3.F, -1.F, 0.F, 1.F}, {2, 3}),
       .output_shapes = {{2, 2}},
       .trainable_shapes = {{3, 2}, {2}},
       .weights = {counting({3, 2}), Tensor({0.5F, -10.F}, {2})},
       .expected = {16.5, 12, 4.5, 0},
       .config = with_default_weights({{"units", 2}, {"activation", "relu"}, {"quantization_config", {}}})},
      {.name = "dense_masked_sequence",
       .make =
           [](DType d) {
             return Dense(4, {.use_bias = false,
                              .kernel_regularizer = "l2",
                              .kernel_constraint = "max_norm",
                              .dtype = d,
                              .activity_regularizer = "l1"});
           },
       .inputs = steps,
       .output_shapes = {{1, 3, 4}},
       .trainable_shapes = {{2, 4}},
       .expected_mask = {1, 0, 1}},
      {.name = "conv2d",
       .make = [](DType d) { return Conv2D(1, 2, {.dtype = d}); },
       .inputs = counting({1, 3, 3, 1}),
       .output_shapes = {{1, 2, 2, 1}},
       .trainable_shapes = {{2, 2, 1, 1}, {1}},
       .weights = {counting({2, 2, 1, 1}), filled({1}, 1)},
       .expected = {20, 26, 38, 44},
       .config = with_default_weights({{"filters", 1},
                                       {"kernel_size", sizes({2, 2})},
                                       {"strides", sizes({1, 1})},
                                       {"padding", "valid"},
                                       {"data_format", "channels_last"},
                                       {"dilation_rate", sizes({1, 1})},
                                       {"groups", 1},
                                       {"activation", "linear"},
                                       {"activity_regularizer", {}}})},
      {.name = "conv2d_strided_groups",
       .make =
           [](DType d) {
             return Conv2D(6, {3, 2},
                           {.strides = {2, 1}, .padding = "same", .groups = 2, .activation = "tanh", .dtype = d});
           },
       .inputs = random_tensor({2, 5, 4, 4}, 2),
       .output_shapes = {{2, 3, 4, 6}},
       .trainable_shapes = {{3, 2, 2, 6}, {6}}},
      {.name = "conv2d_channels_first",
       .make = [](DType d) { return Conv2D(2, 1, {.data_format = "channels_first", .dtype = d}); },
       .inputs = counting({1, 1, 1, 2}),
       .output_shapes = {{1, 2, 1, 2}},
       .trainable_shapes = {{1, 1, 1, 2}, {2}},
       .weights = {Tensor({2.F, 3.F}, {1, 1, 1, 2}), Tensor({10.F, 20.F}, {2})},
       .expected = {10, 12, 20, 23}},
      {.name = "conv1d_causal_dilated",
       .make =
           [](DType d) {
             return Conv1D(1, 2, {.padding = "causal", .dilation_rate = 2, .use_bias = false, .dtype = d});
           },
       .inputs = counting({1, 5, 1}),
       .output_shapes = {{1, 5, 1}},
       .trainable_shapes = {{2, 1, 1}},
       .weights = {Tensor({10.F, 1.F}, {2, 1, 1})},
       .expected = {0, 1, 2, 13, 24}},
      {.name = "conv3d",
       .make = [](DType d) { return Conv3D(2, 2, {.dtype = d}); },
       .inputs = random_tensor({2, 3, 2, 4, 2}, 3),
       .output_shapes = {{2, 2, 1, 3, 2}},
       .trainable_shapes = {{2, 2, 2, 2, 2}, {2}}},
      {.name = "max_pooling2d",
       .make = [](DType d) { return MaxPooling2D(2, {.dtype = d}); },
       .inputs = counting({1, 4, 5, 1}),
       .output_shapes = {{1, 2, 2, 1}},
       .expected = {6, 8, 16, 18},
       .config = Config::dict({{"pool_size", sizes({2, 2})},
                               {"padding", "valid"},
                               {"strides", sizes({2, 2})},
                               {"data_format", "channels_last"}})},
      {.name = "max_pooling1d_same",
       .make = [](DType d) { return MaxPooling1D(3, {.strides = 2, .padding = "same", .dtype = d}); },
       .inputs = Tensor({-1.F, -2.F, -3.F, -4.F, -5.F}, {1, 5, 1}),
       .output_shapes = {{1, 3, 1}},
       .expected = {-1, -2, -4}},
      {.name = "max_pooling3d_channels_first",
       .make = [](DType d) { return MaxPooling3D({1, 2, 2}, {.data_format = "channels_first", .dtype = d}); },
       .inputs = counting({1, 2, 1, 2, 2}),
       .output_shapes = {{1, 2, 1, 1, 1}},
       .expected = {3, 7}},
      {.name = "flatten_drops_the_mask",
       .make = [](DType d) { return Flatten({.dtype = d}); },
       .inputs = steps,
       .output_shapes = {{1, 6}},
       .config = Config::dict({{"data_format", "channels_last"}})},
      {.name = "flatten_channels_first",
       .make = [](DType d) { return Flatten({.data_format = "channels_first", .dtype = d}); },
       .inputs = counting({1, 2, 3}),
       .output_shapes = {{1, 6}},
       .expected = {0, 3, 1, 4, 2, 5}},
      {.name = "flatten_vector",
       .make = [](DType d) { return Flatten({.dtype = d}); },
       .inputs = counting({3}),
       .output_shapes = {{3, 1}}},
      {.name = "dropout_inference",
       .make = [](DType d) { return Dropout(0.5, {.dtype = d}); },
       .inputs = counting({1, 3}),
       .output_shapes = {{1, 3}},
       .expected = {0, 1, 2},
       .config = Config::dict({{"rate", 0.5}, {"seed", {}}, {"noise_shape", {}}})},
      {.name = "dropout_training",
       .make = [](DType d) { return Dropout(0.4, {.noise_shape = Shape{kUnknown, 1, 2}, .seed = 3, .dtype = d}); },
       .inputs = steps,
       .options = {.training = true},
       .output_shapes = {{1, 3, 2}},
       .expected_mask = {1, 0, 1},
       .check_gradients = false},
      {.name = "activation",
       .make = [](DType d) { return Activation("softsign", {.dtype = d}); },
       .inputs = Tensor({-3.F, 1.F}, {1, 2}),
       .output_shapes = {{1, 2}},
       .expected = {-0.75, 0.5},
       .config = Config::dict({{"activation", "softsign"}})},
      {.name = "softmax_two_axes",
       .make = [](DType d) { return Softmax({.axis = {1, 2}, .dtype = d}); },
       .inputs = filled({1, 2, 2}, 3),
       .output_shapes = {{1, 2, 2}},
       .expected = {0.25, 0.25, 0.25, 0.25},
       .config = Config::dict({{"axis", sizes({1, 2})}})},
      {.name = "softmax_masked",
       .make = [](DType d) { return Softmax({.dtype = d}); },
       .inputs = filled({2, 3}, 1),
       .options = {.mask = Tensor({true, false, true, false, false, false}, {2, 3})},
       .output_shapes = {{2, 3}},
       .expected = {0.5, 0, 0.5, 0, 0, 0},
       .expected_mask = {1, 0, 1, 0, 0, 0},
       .config = Config::dict({{"axis", -1}})},
      {.name = "rescaling_bytes",
       .make = [](DType d) { return Rescaling(1 / 127.5, {.offset = -1, .dtype = d}); },
       .inputs = Tensor(std::vector<uint8_t>{0, 255}, {1, 2}),
       .output_shapes = {{1, 2}},
       .expected = {-1, 1},
       .config = Config::dict({{"scale", 1 / 127.5}, {"offset", -1}})},
      {.name = "rescaling_by_channel",
       .make = [](DType d) { return Rescaling({2, 3}, {.offset = {0.5, -1}, .dtype = d}); },
       .inputs = counting({2, 2}),
       .output_shapes = {{2, 2}},
       .expected = {0.5, 2, 4.5, 8}},
  };
}

INSTANTIATE_TEST_SUITE_P(First, LayerCheck, ::testing::ValuesIn(first_layer_cases()), layer_case_name);

TEST(FirstLayers, RefuseBadArgumentsAndInputs) {
  using namespace layers;
  const std::vector<std::pair<std::function<void()>, std::vector<std::string>>> cases = {
      {[] { Dense(0); }, {"Dense: units must be positive, got 0"}},
      {[] { Dense(1, {.activation = "rleu"}); }, {"unknown activation \"rleu\"", "relu, relu6"}},
      {[] { Dense(1, {.kernel_initializer = "xavier"}); }, {"unknown initializer \"xavier\"", "glorot_uniform"}},
      {[] { Dense(1, {.dtype = "float16"}); }, {"\"float16\" is not supported"}},
      {[] { Dense(1, {.name = "a/b"}); }, {"can't contain \"/\""}},
      {[] { Dense(1)(counting({3})); }, {"Dense", "at least 2 axes", "(3,)"}},
      {[] { Dense(1)(Input({kUnknown})); }, {"last axis", "must be known"}},
      {[] { Dense(1)({counting({1, 1}), counting({1, 1})}); }, {"expected one tensor"}},
      {[] { Conv2D(1, {3, 3, 3}); }, {"Conv2D: kernel_size must be a number or a list of 2"}},
      {[] { Conv2D(1, 3, {.strides = {1, 0}}); }, {"Conv2D: strides must be positive"}},
      {[] { Conv2D(1, 3, {.padding = "causal"}); }, {R"(Conv2D: padding must be "valid" or "same")"}},
      {[] { Conv1D(1, 3, {.padding = ", "}); }, {"Conv1D: padding must be"}},
      {[] { Conv2D(1, 3, {.strides = 2, .dilation_rate = 2}); }, {"can't both be above 1"}},
      {[] { Conv2D(3, 3, {.groups = 2}); }, {"multiple of groups"}},
      {[] { Conv2D(2, 1, {.groups = 2})(Input({4, 4, 3})); }, {"multiple of groups", "(None, 4, 4, 3)"}},
      {[] { Conv2D(1, 3)(Input({28, 28})); }, {"Conv2D", "4 axes", "(None, 28, 28)"}},
      {[] { Conv2D(1, 5)(Input({3, 3, 1})); }, {"Conv2D \"conv2d"}},
      {[] { MaxPooling2D(0); }, {"MaxPooling2D: pool_size must be positive"}},
      {[] { Flatten({.data_format = "nchw"}); }, {"Flatten: data_format must be", "\"nchw\""}},
      {[] { Dropout(1.0); }, {"Dropout: rate must be", "less than 1"}},
      {[] { Softmax()(counting({2, 3}), {.mask = counting({2})}); }, {"mask must broadcast"}},
      {[] { Input({-3}); }, {"Input", "0 or more"}},
      {[] { Input({3}, {.batch_size = 0}); }, {"Input: batch_size must be positive"}},
  };
  for (const auto& [action, parts] : cases) EXPECT_TRUE(throws_with(action, parts));
}

TEST(FirstLayers, ConvolveImagesOfUnknownSize) {
  const Tensor y = layers::MaxPooling2D()(layers::Conv2D(4, 3)(Input({kUnknown, 9, 1})));
  EXPECT_EQ(y.shape(), Shape({kUnknown, kUnknown, 3, 4}));
}

TEST(FirstLayers, DropoutDrawsAfreshAtItsRate) {
  const auto draw_twice = [] {
    layers::Dropout dropout(0.25, {.seed = 7});
    const Tensor ones = filled({100, 100}, 1);
    return Tensors{dropout(ones, {.training = true}), dropout(ones, {.training = true})};
  };
  const Tensors draws = draw_twice();
  // The share of zeros has a deviation of sqrt(0.25 * 0.75 / 10000) = 0.0043.
  EXPECT_NEAR(ops::mean(ops::cast(ops::equal(draws[0], 0.0), DType::Float32)).item(), 0.25, 0.02);
  EXPECT_NEAR(ops::max(draws[0]).item(), 1 / 0.75, 1e-6);
  EXPECT_FALSE(same_bits(draws[0], draws[1]));
  EXPECT_TRUE(same_bits(draw_twice()[1], draws[1]));
}

TEST(FirstLayers, InputLayerHasKerasConfig) {
  const Ref<Layer> input = layers::InputLayer({kUnknown, 3}, {.dtype = DType::Int32, .name = "ids"});
  const Config expected = saved("keras.layers", "InputLayer",
                                Config::dict({{"batch_shape", Config::list({{}, {}, 3})},
                                              {"dtype", "int32"},
                                              {"sparse", false},
                                              {"ragged", false},
                                              {"name", "ids"},
                                              {"optional", false}}));
  EXPECT_TRUE(write_config(input) == expected) << to_string(write_config(input));
  EXPECT_TRUE(write_config(read_config<Ref<Layer>>(expected)) == expected);
}

}  // namespace
}  // namespace cornu::testing
