#pragma once
// One set of checks for every layer. A test file instantiates it on a table:
//
//     INSTANTIATE_TEST_SUITE_P(Dense, LayerCheck, ::testing::ValuesIn(cases()), layer_case_name);

#include <cornu/layers/layer.h>

#include "tests/support/support.h"

#include <functional>

namespace cornu::testing {

/// A layer, a call of it, and what to expect.
struct LayerCase {
  /// Letters, digits and underscores.
  std::string name;
  /// Makes the layer, with `.dtype = dtype`: gradients are checked in float64.
  std::function<Ref<Layer>(DType dtype)> make;
  /// Floats are float32. Masks ride on the inputs.
  TensorTree inputs;
  CallOptions options = {};
  /// The shape of each output, flattened. The first axis is the batch.
  std::vector<Shape> output_shapes = {};
  std::vector<Shape> trainable_shapes = {};
  std::vector<Shape> non_trainable_shapes = {};
  /// If given, these are set before the call.
  Tensors weights = {};
  /// If given, the values of the first output.
  std::vector<double> expected = {};
  /// The values of the first output's mask; empty if it must have none.
  std::vector<double> expected_mask = {};
  /// If given, what `get_config` must hold beside the name, `trainable` and the dtype.
  Config config = {};
  /// False for a layer that draws afresh on each call, or has no derivative.
  bool check_gradients = true;
  /// False for a layer that needs to know the batch size.
  bool unknown_batch = true;
};

std::ostream& operator<<(std::ostream& stream, const LayerCase& layer_case);
std::string layer_case_name(const ::testing::TestParamInfo<LayerCase>& info);

/// Checks shapes inferred with an unknown batch, weights, values, masks, gradients against finite differences, a config
/// round trip, and that every backend and mode agrees, in outputs, gradients and new state.
class LayerCheck : public ::testing::TestWithParam<LayerCase> {};

/// Keras's saved form of a built-in object, for expected configs: `saved("keras.initializers", "Zeros")`.
Config saved(const std::string& module, const std::string& class_name, const Config& config = Config::dict());

}  // namespace cornu::testing
