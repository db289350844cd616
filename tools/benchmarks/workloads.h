#pragma once
// Training jobs that stand for the common kinds of model, to measure and to test the compiler with.

#include <cornu/trainer/models/model.h>

#include <span>
#include <string_view>

namespace cornu::benchmarks {

/// Inputs and targets.
struct Samples {
  Tensor x;
  Tensor y;
};

/// A model, its data, and how it is trained.
struct Workload {
  std::string_view name;
  int64_t batch_size = 0;
  int64_t steps_per_epoch = 0;
  /// The matrix work of the forward and the backward pass, with no gradient for the input.
  double flops_per_sample = 0;
  std::string_view optimizer;
  /// A new model, built and not compiled.
  Ref<Model> (*make_model)() = nullptr;
  /// So many samples, the same on every call.
  Samples (*make_data)(int64_t count) = nullptr;
  /// Whether the targets are numbers, and not classes.
  bool regression = false;
  bool shuffle = true;

  /// The optimizer, with mean squared error and "mae" for a regression, and else with cross-entropy from logits and
  /// "accuracy".
  CompileOptions compile_options() const;
};

/// All of them.
std::span<const Workload> workloads();
/// An unknown name is an error that lists the known ones.
const Workload& find_workload(std::string_view name);

}  // namespace cornu::benchmarks
