#include "tests/support/gradient_check.h"

#include <cornu/core/autodiff.h>
#include <cornu/core/format.h>
#include <cornu/core/primitives/build.h>
#include <cornu/core/program.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

namespace cornu::testing {
namespace {

using ::testing::AssertionFailure;
using ::testing::AssertionResult;
using ::testing::AssertionSuccess;

/// Larger inputs are checked along a few directions.
constexpr int64_t kMostElementwise = 48;
constexpr int64_t kDirections = 3;

/// The weight of each element of output `index`. No two are alike, so that a misplaced gradient shows.
Tensor output_weights(const TensorSpec& spec, size_t index) {
  return random_tensor(spec.shape, 7919 + static_cast<uint32_t>(index), 0.25, 1.25, spec.dtype);
}

double dot(std::span<const double> a, std::span<const double> b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

/// The weighted sum of `above - below`. Subtracting first keeps the digits that a sum over many elements would lose.
double weighted_change(const Tensors& above, const Tensors& below) {
  double change = 0;
  for (size_t k = 0; k < above.size(); ++k) {
    if (!is_floating(above[k].dtype())) continue;
    std::vector<double> difference = above[k].to_vector<double>();
    const std::vector<double> lower = below[k].to_vector<double>();
    for (size_t i = 0; i < lower.size(); ++i) difference[i] = difference[i] == lower[i] ? 0 : difference[i] - lower[i];
    change += dot(difference, output_weights(above[k].spec(), k).to_vector<double>());
  }
  return change;
}

/// Direction `index` of those along which an input is checked.
std::vector<double> probe_direction(const Shape& shape, int64_t index) {
  if (shape.numel() > kMostElementwise) {
    return random_tensor(shape, 104729 + static_cast<uint32_t>(index), -1, 1, DType::Float64).to_vector<double>();
  }
  std::vector<double> unit(shape.numel(), 0.0);
  unit[index] = 1;
  return unit;
}

Tensors moved(Tensors inputs, size_t which, const std::vector<double>& direction, double distance) {
  std::vector<double> values = inputs[which].to_vector<double>();
  for (size_t i = 0; i < values.size(); ++i) values[i] += distance * direction[i];
  inputs[which] = Tensor(values, inputs[which].shape());
  return inputs;
}

/// Checks the gradient of `function`, and then the gradient of that.
AssertionResult check_from_order(int order, FlatFunction function, const Tensors& inputs,
                                 const DerivativeOptions& options) {
  if (order > options.order) return AssertionSuccess();
  const auto derivative = [&](std::span<const Tensor> at) { return weighted_gradients(function, at); };
  const Tensors gradients = run_in(options.setting, derivative, inputs);
  const ScopedSetting eagerly({"reference", Mode::Eager});

  auto next = gradients.begin();
  for (size_t k = 0; k < inputs.size(); ++k) {
    if (!is_floating(inputs[k].dtype())) continue;
    const Tensor& gradient = *next++;
    if (gradient.spec() != inputs[k].spec()) {
      return AssertionFailure() << strformat("derivative {} for input {} is {}", order, k, gradient.spec());
    }
    const int64_t probes = gradient.numel() > kMostElementwise ? kDirections : gradient.numel();
    for (int64_t probe = 0; probe < probes; ++probe) {
      const std::vector<double> direction = probe_direction(gradient.shape(), probe);
      const Tensors above = function(moved(inputs, k, direction, options.step));
      const Tensors below = function(moved(inputs, k, direction, -options.step));
      const double expected = weighted_change(above, below) / (2 * options.step);
      const double actual = dot(gradient.data<double>(), direction);
      if (std::abs(actual - expected) <= options.tolerance * std::max(1.0, std::abs(expected))) continue;
      return AssertionFailure() << strformat("derivative {} for input {} along direction {} is {}; differences give {}",
                                             order, k, probe, actual, expected);
    }
  }
  return check_from_order(order + 1, derivative, inputs, options);
}

AssertionResult result_agrees(const Tensor& actual, const Tensor& expected, double tolerance) {
  if (actual.spec() != expected.spec()) {
    return AssertionFailure() << strformat("expected {}, got {}", expected.spec(), actual.spec());
  }
  if (expected.numel() == 0) return AssertionSuccess();
  if (std::memcmp(actual.buffer().data(), expected.buffer().data(), expected.spec().bytes()) == 0) {
    return AssertionSuccess();
  }
  if (is_floating(expected.dtype())) {
    return all_close(actual, expected, expected.dtype() == DType::Float64 ? tolerance * 1e-6 : tolerance);
  }
  // This names the element, unless the difference is too fine for a double.
  const AssertionResult as_doubles = all_close(actual, expected, 0);
  return as_doubles ? same_bits(actual, expected) : as_doubles;
}

}  // namespace

Tensors run_in(const Setting& setting, FlatFunction function, const Tensors& inputs) {
  const ScopedSetting scope(setting);
  if (setting.mode == Mode::Eager) return function(inputs);
  const Program program(setting.mode, specs_of(inputs),
                        [&](const TensorTree& traced) { return TensorTree(function(traced.flatten())); });
  return program(inputs).flatten();
}

Tensors weighted_gradients(FlatFunction function, std::span<const Tensor> inputs) {
  Tensors sources;
  for (const Tensor& input : inputs) {
    if (is_floating(input.dtype())) sources.push_back(input);
  }
  if (sources.empty()) return {};
  const auto weighted_sum = [&] {
    const Tensors outputs = function(inputs);
    Tensor total = Tensor::scalar(0, DType::Float64);
    for (size_t k = 0; k < outputs.size(); ++k) {
      if (!is_floating(outputs[k].dtype())) continue;
      const Tensor weighted = prim::mul(outputs[k], output_weights(outputs[k].spec(), k));
      total = prim::add(total, prim::cast(prim::sum_to(weighted, {}), DType::Float64));
    }
    return total;
  };
  return value_and_grad(weighted_sum, sources).gradients;
}

AssertionResult matches_differences(FlatFunction function, const Tensors& inputs, const DerivativeOptions& options) {
  Tensors wide = inputs;
  for (Tensor& input : wide) {
    if (is_floating(input.dtype())) input = Tensor(input.to_vector<double>(), input.shape());
  }
  return check_from_order(1, function, wide, options);
}

AssertionResult results_agree(const Tensors& actual, const Tensors& expected, double tolerance) {
  if (actual.size() != expected.size()) {
    return AssertionFailure() << "expected " << expected.size() << " results, got " << actual.size();
  }
  for (size_t k = 0; k < actual.size(); ++k) {
    const AssertionResult agrees = result_agrees(actual[k], expected[k], tolerance);
    if (!agrees) return AssertionFailure() << "result " << k << ": " << agrees.message();
  }
  return AssertionSuccess();
}

AssertionResult agrees_with_reference(FlatFunction function, const Tensors& inputs, const AgreementOptions& options) {
  const auto everything = [&](std::span<const Tensor> at) {
    Tensors results = function(at);
    if (options.gradients) {
      for (const Tensor& gradient : weighted_gradients(function, at)) results.push_back(gradient);
    }
    return results;
  };
  const Tensors expected = run_in({"reference", Mode::Eager}, everything, inputs);
  for (const int threads : tested_threads(options.threads)) {
    for (const Mode mode : {Mode::Eager, Mode::Graph, Mode::Jit}) {
      const Tensors actual = run_in({tested_backend(), mode, threads}, everything, inputs);
      const AssertionResult agree = results_agree(actual, expected, options.tolerance);
      if (agree) continue;
      return AssertionFailure() << strformat("{} in {} mode on {} threads: {}", tested_backend(), mode, threads,
                                             agree.message());
    }
  }
  return AssertionSuccess();
}

}  // namespace cornu::testing
