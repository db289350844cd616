#pragma once
// A model whose training can be followed on paper, and logs that follow a script.

#include <cornu/callbacks/lambda_callback.h>
#include <cornu/layers/core/input.h>
#include <cornu/trainer/models/sequential.h>
#include <cornu/trainer/optimizers/sgd.h>

#include "tests/trainer/examples.h"

#include <limits>

namespace cornu::testing {

inline constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

/// One weight, which starts at 1. Under `train` its gradient is always 1, so each step takes the learning rate off it,
/// and the loss is the weight plus 100.
inline Sequential sliding_model(const optimizers::SGDOptions& options = {.learning_rate = 1.0}) {
  Sequential model{Input({1}), layers::Dense(1, all_ones())};
  model.compile({.optimizer = optimizers::SGD(options), .loss = "mae"});
  return model;
}

inline double weight_of(const Layer& model) { return model.get_weights().at(0).item(); }

inline Tensor inputs(int64_t rows) { return column(std::vector<float>(static_cast<size_t>(rows), 1)); }
inline Tensor targets(int64_t rows) { return column(std::vector<float>(static_cast<size_t>(rows), -100)); }

struct Course {
  int64_t epochs = 1;
  int64_t batches = 1;
  /// Validates after every so many epochs; 0 for never.
  int64_t validate = 0;
};

inline History train(Trainer& model, const Callbacks& callbacks, const Course& course = {}) {
  FitOptions options{.batch_size = 1, .epochs = course.epochs, .verbose = 0, .callbacks = callbacks};
  if (course.validate > 0) {
    options.validation_data = {inputs(1), targets(1)};
    options.validation_freq = course.validate;
  }
  return model.fit(inputs(course.batches), targets(course.batches), options);
}

/// Logs a value for each epoch under `name`.
inline Ref<Callback> script(const std::vector<double>& values, const std::string& name = "val_loss") {
  return callbacks::LambdaCallback(
      {.on_epoch_end = [=](int64_t epoch, Logs& logs) { logs.set(name, values.at(static_cast<size_t>(epoch))); }});
}

}  // namespace cornu::testing
