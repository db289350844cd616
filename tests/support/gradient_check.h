#pragma once
// Checks of a function of tensors: its derivatives against finite differences, and the backends against each other.

#include "tests/support/support.h"

namespace cornu::testing {

/// Calls the function under a setting: directly in eager mode, and as a program in the others.
Tensors run_in(const Setting& setting, FlatFunction function, const Tensors& inputs);

/// The gradient of a fixed weighted sum of all floating-point outputs, for each floating-point input.
Tensors weighted_gradients(FlatFunction function, std::span<const Tensor> inputs);

struct DerivativeOptions {
  /// The highest derivative to check.
  int order = 2;
  /// No input may be nearer than this to a kink.
  double step = 1e-5;
  /// Relative to the larger of 1 and the difference quotient.
  double tolerance = 1e-6;
  Setting setting = {"reference", Mode::Eager};
};

/// Whether the derivatives equal central differences: element by element for small inputs, and along random
/// directions for large ones. Floating-point inputs are converted to float64, and the others are held fixed.
::testing::AssertionResult matches_differences(FlatFunction function, const Tensors& inputs,
                                               const DerivativeOptions& options = {});

struct AgreementOptions {
  /// For float32 results, relative to the larger of 1 and the expected value. Float64 is held to a millionth of it,
  /// and other types must be equal.
  double tolerance = 1e-5;
  /// Whether to compare `weighted_gradients` too.
  bool gradients = true;
  std::vector<int> threads = {2};
};

/// Whether the specs are equal and the values agree, with a tolerance as in `AgreementOptions`.
::testing::AssertionResult results_agree(const Tensors& actual, const Tensors& expected, double tolerance);

/// Whether the cpu backend, in each mode, gives what the reference backend gives eagerly.
::testing::AssertionResult agrees_with_reference(FlatFunction function, const Tensors& inputs,
                                                 const AgreementOptions& options = {});

}  // namespace cornu::testing
