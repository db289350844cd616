#include "tests/support/layer_check.h"

#include <cornu/core/autodiff.h>
#include <cornu/core/jit.h>
#include <cornu/core/ops/ops.h>
#include <cornu/layers/core/input.h>

#include "tests/support/gradient_check.h"

namespace cornu::testing {
namespace {

/// The case's layer, built, with the case's weights if it has any.
Ref<Layer> built_layer(const LayerCase& test, DType dtype = DType::Float32) {
  Ref<Layer> layer = test.make(dtype);
  layer->build_for(specs_of(test.inputs), specs_of(test.options.tensors));
  if (!test.weights.empty()) layer->set_weights(test.weights);
  return layer;
}

/// A built layer with the same weights and random state as `source`.
Ref<Layer> twin_of(const Ref<Layer>& source, Ref<Layer> twin, const LayerCase& test) {
  twin->build_for(specs_of(test.inputs), specs_of(test.options.tensors));
  const Variables from = source->variables();
  const Variables to = twin->variables();
  EXPECT_EQ(to.size(), from.size());
  for (size_t i = 0; i < std::min(to.size(), from.size()); ++i) to[i].assign(from[i]);
  return twin;
}

template <class Range>
std::vector<Shape> shapes_of(const Range& values) {
  std::vector<Shape> shapes;
  shapes.reserve(values.size());
  for (const auto& value : values) shapes.push_back(value.shape());
  return shapes;
}

/// A scalar that every floating-point output has a part in.
Tensor weighted_total(const TensorTree& outputs, DType dtype) {
  Tensor total = Tensor::scalar(0, dtype);
  uint32_t seed = 50;
  outputs.for_each([&](const Tensor& y) {
    if (is_floating(y.dtype())) total = total + ops::sum(y * random_tensor(y.shape(), ++seed, -1, 1, dtype));
  });
  return total;
}

/// The outputs, their masks, the gradients and the variables afterwards.
Tensors everything_from(const Ref<Layer>& layer, const LayerCase& test, const Setting& setting) {
  const ScopedSetting scope(setting);
  // Zeros are added to the inputs, so that their gradients come along with the weights'.
  Variables sources;
  test.inputs.for_each([&](const Tensor& x) { sources.push_back(Variable::zeros({x.shape()})); });
  for (const Variable& weight : layer->trainable_variables()) sources.push_back(weight);
  const auto step = jit([&](const TensorTree& inputs) {
    TensorTree outputs;
    const auto forward = [&] {
      const TensorTree nudged = inputs.map([next = sources.begin()](const Tensor& x) mutable {
        const Variable& zeros = *next++;
        return is_floating(x.dtype()) ? (x + zeros).with_mask(x.mask()) : x;
      });
      outputs = layer(nudged, test.options);
      return weighted_total(outputs, DType::Float32);
    };
    Tensors results = value_and_grad(forward, sources).gradients;
    outputs.for_each([&](const Tensor& y) {
      results.push_back(y);
      if (y.mask().defined()) results.push_back(y.mask());
    });
    return results;
  });
  Tensors results = step(test.inputs);
  for (const Variable& variable : layer->variables()) results.push_back(variable);
  return results;
}

void expect_modes_agree(const LayerCase& test, const std::string& backend) {
  const Setting oracle{"reference", Mode::Eager};
  const ScopedSetting scope(oracle);
  const Ref<Layer> source = built_layer(test);
  const auto run = [&](const Setting& setting) {
    return everything_from(twin_of(source, test.make(DType::Float32), test), test, setting);
  };
  const Tensors expected = run(oracle);
  for (const Setting& setting : all_settings()) {
    if (setting.backend == backend) {
      EXPECT_TRUE(results_agree(run(setting), expected, 1e-5)) << setting;
    }
  }
}

/// A saved layer with every dtype policy in it replaced.
Config under_policy(const Config& config, const DTypePolicy& policy) {
  if (!config.is_list() && !config.is_dict()) return config;
  if (config == write_config(DTypePolicy(DType::Float32))) return write_config(policy);
  Config changed = config.is_list() ? Config::list() : Config::dict();
  for (size_t i = 0; i < config.items().size(); ++i) {
    Config item = under_policy(config.items()[i], policy);
    config.is_list() ? changed.push_back(std::move(item)) : changed.set(config.keys()[i], std::move(item));
  }
  return changed;
}

}  // namespace

std::ostream& operator<<(std::ostream& stream, const LayerCase& layer_case) { return stream << layer_case.name; }

std::string layer_case_name(const ::testing::TestParamInfo<LayerCase>& info) { return info.param.name; }

Config saved(const std::string& module, const std::string& class_name, const Config& config) {
  return Config::dict({{"module", module}, {"class_name", class_name}, {"config", config}, {"registered_name", {}}});
}

// Every test program links this, and only those of layers have cases for it.
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(LayerCheck);

TEST_P(LayerCheck, InfersShapes) {
  const LayerCase& test = GetParam();
  const auto symbolic = [&](const Tensor& x) {
    const Shape shape = test.unknown_batch ? x.shape().with(0, kUnknown) : x.shape();
    return layers::InputLayer::symbol(layers::InputLayer::from_spec({shape, x.dtype()}));
  };
  CallOptions options = test.options;
  options.tensors = options.tensors.map(symbolic);
  options.mask = options.mask.map(symbolic);
  std::vector<Shape> expected = test.output_shapes;
  for (Shape& shape : expected) shape = test.unknown_batch ? shape.with(0, kUnknown) : shape;
  const Ref<Layer> layer = test.make(DType::Float32);
  EXPECT_EQ(shapes_of(layer(test.inputs.map(symbolic), options).flatten()), expected);
  EXPECT_TRUE(layer->built());
}

TEST_P(LayerCheck, HasItsWeightsValuesAndMask) {
  const LayerCase& test = GetParam();
  const Ref<Layer> layer = built_layer(test);
  EXPECT_EQ(shapes_of(layer->trainable_weights()), test.trainable_shapes);
  EXPECT_EQ(shapes_of(layer->non_trainable_weights()), test.non_trainable_shapes);

  const CapturedLog log;
  const Tensors outputs = layer(test.inputs, test.options).flatten();
  ASSERT_EQ(shapes_of(outputs), test.output_shapes);
  if (!test.expected.empty()) {
    EXPECT_TRUE(has_values(outputs.front(), test.expected));
  }
  ASSERT_EQ(outputs.front().mask().defined(), !test.expected_mask.empty());
  if (!test.expected_mask.empty()) {
    EXPECT_TRUE(has_values(outputs.front().mask(), test.expected_mask));
  }
}

TEST_P(LayerCheck, GradientsMatchDifferences) {
  const LayerCase& test = GetParam();
  const ScopedSetting scope({"reference", Mode::Eager});
  const CapturedLog log;
  const Ref<Layer> layer = built_layer(test, DType::Float64);
  for (const Variable& weight : layer->trainable_weights()) EXPECT_EQ(weight.dtype(), DType::Float64) << weight.name();
  if (!test.check_gradients) return;

  const Tensors inputs = test.inputs.flatten();
  const auto of_inputs = [&](std::span<const Tensor> values) {
    Tensors masked;
    for (size_t i = 0; i < values.size(); ++i) masked.push_back(values[i].with_mask(inputs[i].mask()));
    return layer(test.inputs.unflatten(masked), test.options).flatten();
  };
  if (std::ranges::any_of(inputs, [](const Tensor& x) { return is_floating(x.dtype()); })) {
    EXPECT_TRUE(matches_differences(of_inputs, inputs, {.order = 1}));
  }

  // Each weight is moved along a random direction.
  constexpr double kStep = 1e-6;
  const auto total = [&] { return weighted_total(layer(test.inputs, test.options), DType::Float64); };
  const Variables weights = layer->trainable_weights();
  if (weights.empty()) return;
  const Tensors gradients = value_and_grad(total, weights).gradients;
  for (size_t i = 0; i < weights.size(); ++i) {
    const Tensor start = weights[i];
    const Tensor direction = random_tensor(start.shape(), 70, -1, 1, DType::Float64);
    weights[i].assign(start + kStep * direction);
    const Tensor above = total();
    weights[i].assign(start - kStep * direction);
    const Tensor below = total();
    weights[i].assign(start);
    EXPECT_TRUE(all_close(ops::sum(gradients[i] * direction), (above - below) / (2 * kStep), 1e-6))
        << weights[i].name();
  }
}

TEST_P(LayerCheck, SurvivesItsConfig) {
  const LayerCase& test = GetParam();
  const CapturedLog log;
  const Ref<Layer> layer = built_layer(test);
  if (!test.config.is_null()) {
    Config own = layer->get_config();
    for (const char* key : {"name", "trainable", "dtype"}) EXPECT_TRUE(own.take(key)) << key;
    EXPECT_TRUE(own == test.config) << to_string(own);
  }
  Config object = write_config(layer);
  const Ref<Layer> copy = twin_of(layer, read_config<Ref<Layer>>(object), test);
  EXPECT_TRUE(write_config(copy) == object) << to_string(write_config(copy)) << "\n" << to_string(object);
  EXPECT_TRUE(results_agree(copy(test.inputs, test.options).flatten(), layer(test.inputs, test.options).flatten(), 0));

  Config surplus = object["config"];
  surplus.set("colour", 1);
  object.set("config", surplus);
  EXPECT_TRUE(throws_with([&] { read_config<Ref<Layer>>(object); }, {object["class_name"].as_string(), "colour"}));
}

TEST_P(LayerCheck, TakesMixedPolicies) {
  const LayerCase& test = GetParam();
  const CapturedLog log;
  const Setting setting{"reference", Mode::Graph};
  const ScopedSetting scope(setting);
  const Ref<Layer> source = built_layer(test);
  const auto under = [&](const DTypePolicy& policy) {
    return twin_of(source, read_config<Ref<Layer>>(under_policy(write_config(source), policy)), test);
  };
  const Tensors expected = under(DType::Float32)(test.inputs, test.options).flatten();
  // Some dozens of roundings, of 2^-9 and of 2^-12.
  for (const auto& [policy, tolerance] :
       {std::pair<DTypePolicy, double>{"mixed_bfloat16", 8e-2}, {"mixed_float16", 1e-2}}) {
    SCOPED_TRACE(policy.name());
    const Ref<Layer> layer = under(policy);
    const Tensors outputs = layer(test.inputs, test.options).flatten();
    for (size_t i = 0; i < outputs.size(); ++i) {
      EXPECT_EQ(outputs[i].dtype(), is_floating(expected[i].dtype()) ? policy.compute_dtype() : expected[i].dtype());
      EXPECT_TRUE(all_close(outputs[i], expected[i], tolerance)) << "output " << i;
    }
    for (const Variable& weight : layer->trainable_weights()) EXPECT_EQ(weight.dtype(), DType::Float32);
    for (const Tensor& result : everything_from(layer, test, setting)) {
      EXPECT_FALSE(ops::any(ops::isnan(result)).item<bool>()) << result;
    }
  }
}

TEST_P(LayerCheck, ModesAgreeOnTheReference) {
  const CapturedLog log;
  expect_modes_agree(GetParam(), "reference");
}

TEST_P(LayerCheck, ModesAgreeOnTheBackend) {
  const CapturedLog log;
  expect_modes_agree(GetParam(), tested_backend());
}

}  // namespace cornu::testing
