#pragma once
// Short ways to write the rows of a LayerCheck table.

#include "tests/support/layer_check.h"

#include <cmath>
#include <numeric>

namespace cornu::testing {

/// sin(phase + 0.7 * i) for the i-th element: inputs that are as easily made for Keras.
inline Tensor wave(const Shape& shape, double phase = 0) {
  std::vector<float> values(static_cast<size_t>(shape.numel()));
  for (size_t i = 0; i < values.size(); ++i)
    values[i] = static_cast<float>(std::sin(phase + (0.7 * static_cast<double>(i))));
  return {values, shape};
}

/// The row with weights of these shapes, all trainable. The i-th is `wave(shape, 10 + i)`.
inline LayerCase with_wave_weights(const std::vector<Shape>& shapes, LayerCase row) {
  row.trainable_shapes = shapes;
  for (const Shape& shape : shapes) row.weights.push_back(wave(shape, 10 + static_cast<double>(row.weights.size())));
  return row;
}

/// Float32 values.
inline Tensor floats(const Shape& shape, const std::vector<float>& values) { return {values, shape}; }

/// 1, 2, 3... as float32.
inline Tensor from_one(const Shape& shape) {
  std::vector<float> values(static_cast<size_t>(shape.numel()));
  std::iota(values.begin(), values.end(), 1.0F);
  return {values, shape};
}

/// A row for a layer without weights.
inline LayerCase plain_case(const std::string& name, const std::function<Ref<Layer>(DType)>& make, const Tensor& input,
                            const Shape& output_shape, const std::vector<double>& expected, const Config& config = {}) {
  return {.name = name,
          .make = make,
          .inputs = input,
          .output_shapes = {output_shape},
          .expected = expected,
          .config = config};
}

/// Calls that must each throw an error with those parts in its message.
using Refusals = std::vector<std::pair<std::function<void()>, std::vector<std::string>>>;
inline void expect_refusals(const Refusals& refusals) {
  for (const auto& [action, parts] : refusals) EXPECT_TRUE(throws_with(action, parts));
}

/// Bools from a text of 0s and 1s.
inline Tensor bits(const Shape& shape, std::string_view digits) {
  const auto values = std::make_unique<bool[]>(digits.size());  // NOLINT(modernize-avoid-c-arrays)
  for (size_t i = 0; i < digits.size(); ++i) values[i] = digits[i] == '1';
  return {std::span(values.get(), digits.size()), shape};
}

/// A LayerCase's `make` for `L(arguments..., options)`.
template <class L, class Options = typename L::Options, class... Arguments>
std::function<Ref<Layer>(DType)> maker(const Options& options = {}, const Arguments&... arguments) {
  return [=](DType dtype) {
    Options typed = options;
    typed.dtype = dtype;
    return Ref<Layer>(L(arguments..., typed));
  };
}

}  // namespace cornu::testing
