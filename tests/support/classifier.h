#pragma once
// A model for tests that are about the program around it.

#include <cornu/trainer/models/sequential.h>

namespace cornu::testing {

/// A compiled classifier with a convolution for oneDNN, dropout, and a product large enough for two threads.
Sequential classifier();
/// Images for it, and labels that it can learn.
Batch classifier_data(int64_t rows = 64);
/// Trains it, saves it at `path` and loads it. Whether the loss fell and the copy predicts the same.
bool trains_and_reloads(Sequential& model, const std::string& path);

}  // namespace cornu::testing
