#pragma once

#include <cornu/core/jit.h>
#include <cornu/core/variable.h>

namespace cornu::optimizers {

struct LbfgsOptions {
  int64_t max_iterations = 1000;
  /// How many past steps estimate the curvature. Each takes 16 bytes for each weight.
  int64_t history_size = 50;
  /// It has converged when no element of the gradient is larger than this,
  double gradient_tolerance = 1e-8;
  /// or when an iteration lowers the loss by no more than this share of its size.
  double loss_tolerance = 1e-12;
  /// The most evaluations in one line search.
  int64_t max_line_search = 25;
  /// Called after each iteration, counted from 1, while the variables hold its result. Returning false stops.
  std::function<bool(int64_t iteration, double loss)> callback = nullptr;
  /// For the function that gives the loss and its gradient.
  JitOptions jit = {};
};

enum class LbfgsEnd : uint8_t {
  Converged,
  MaxIterations,
  /// No lower loss was found even straight downhill: rounding hides the slope, or the gradient is not the loss's.
  NoDescent,
  /// By the callback.
  Stopped,
};

struct LbfgsResult {
  double loss = 0;
  int64_t iterations = 0;
  /// Of the loss and its gradient.
  int64_t evaluations = 0;
  LbfgsEnd end = LbfgsEnd::MaxIterations;
};

/// Minimises a scalar by L-BFGS, with a line search for the strong Wolfe conditions. `loss` is compiled once, and must
/// give the same value for the same variables: no dropout, and no changing batch. A step to where it is not finite is
/// shortened. However the call ends, the variables hold the result of the last whole iteration.
LbfgsResult lbfgs_minimize(FunctionRef<Tensor()> loss, const Variables& variables, const LbfgsOptions& options = {});

}  // namespace cornu::optimizers
