#pragma once

#include <cornu/core/error.h>
#include <cornu/trainer/trainer.h>

namespace cornu::callbacks {

/// The name under which callbacks log the learning rate.
inline constexpr std::string_view kLearningRateKey = "learning_rate";

/// The model's optimizer. If it has none, the error names `owner`.
inline Optimizer& optimizer_of(const Trainer& model, std::string_view owner) {
  if (!model.optimizer()) throw StateError(std::string(owner) + ": the model was not compiled with an optimizer");
  return *model.optimizer();
}

inline double rate_of(const Optimizer& optimizer) {
  const Tensor rate = optimizer.learning_rate();
  if (!rate.defined()) throw StateError("optimizer \"" + optimizer.name() + "\" has no single learning rate");
  return rate.item();
}

}  // namespace cornu::callbacks
