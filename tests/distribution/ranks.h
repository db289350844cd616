#pragma once
// Every rank of mpirun runs these tests, and holds what the ranks compute together against what it computes alone.

#include <cornu/cornu.h>

#include "tests/support/support.h"

namespace cornu::testing {

class Ranks : public ::testing::Test {
 protected:
  int rank() const { return ranks_.rank(); }
  int size() const { return ranks_.size(); }

  /// Runs the job both ways from one seed. Sharing it must raise no warning.
  void expect_as_alone(FunctionRef<Tensors()> job, double tolerance = 1e-4) {
    set_random_seed(3);
    const Tensors actual = job();
    EXPECT_EQ(log_.warnings, std::vector<std::string>());
    const DataParallel::Alone alone;
    const ScopedSetting on_cpu({"cpu", Mode::Graph, 1});
    set_random_seed(3);
    const Tensors expected = job();
    ASSERT_EQ(actual.size(), expected.size());
    for (size_t i = 0; i < actual.size(); ++i) {
      EXPECT_TRUE(all_close(actual[i], expected[i], tolerance)) << "result " << i << " on rank " << rank();
    }
  }

  /// The weights, and then each figure of each epoch.
  static Tensors outcome(const Model& model) {
    Tensors results = model.get_weights();
    for (const Logs& logs : model.history().logs) append(results, logs);
    return results;
  }

  static void append(Tensors& results, const Logs& logs) {
    for (size_t i = 0; i < logs.size(); ++i) {
      results.emplace_back(logs.values(i).data(), Shape{std::ssize(logs.values(i))});
    }
  }

  /// For 6 features and 3 classes.
  static Sequential classifier(int64_t hidden = 8) {
    Sequential model{Input({6}), layers::Dense(hidden, {.activation = "tanh"}),
                     layers::Dense(3, {.activation = "softmax"})};
    model.compile(
        {.optimizer = optimizers::SGD(0.1), .loss = "sparse_categorical_crossentropy", .metrics = {"accuracy"}});
    return model;
  }
  static Tensor features(int64_t rows) { return random_tensor({rows, 6}, 1); }
  static Tensor labels(int64_t rows) { return random_tensor({rows}, 2, 0, 3, DType::Int32); }

  DataParallel ranks_{{.timeout_seconds = 300}};
  ScopedSetting setting_{{tested_backend(), Mode::Jit, 1 + (rank() % 2)}};
  CapturedLog log_;
};

}  // namespace cornu::testing
