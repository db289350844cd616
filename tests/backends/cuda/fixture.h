#pragma once
// These tests run on the stand-in, whose controls they use, and hold the GPU's results against the CPU's.

#include <cornu/core/ops/ops.h>
#include <cornu/core/random/seed.h>
#include <cornu/layers/core/dense.h>
#include <cornu/trainer/models/sequential.h>

#include "tests/cuda_standin/control.h"
#include "tests/support/support.h"

namespace cornu::testing {

class CudaTest : public ::testing::Test {
 protected:
  void SetUp() override {
    if (standin::control() == nullptr) GTEST_SKIP() << "this needs tools/with-cuda-standin";
    setting_.emplace(Setting{"cuda", Mode::Jit});
  }
  void TearDown() override {
    if (!setting_) return;
    controls().set_memory_limit(0);
    EXPECT_EQ(controls().take_violations(), "");
  }

  static const standin::Control& controls() { return *standin::control(); }
  static int64_t count(const char* call) { return controls().count(call); }

  /// The same classifier each time, for `features` inputs and 4 classes.
  static Ref<Sequential> classifier(int64_t features = 12, int64_t hidden = 16) {
    const ScopedSetting on_cpu({"cpu", Mode::Graph});
    set_random_seed(7);
    const Ref<Sequential> model = Sequential{Input({features}), layers::Dense(hidden, {.activation = "relu"}),
                                             layers::Dense(4, {.activation = "softmax"})};
    model->compile({.optimizer = "adam", .loss = "sparse_categorical_crossentropy", .metrics = {"accuracy"}});
    return model;
  }

  static Tensor labels(int64_t rows) { return random_tensor({rows}, 2, 0, 4, DType::Int32); }

  /// Does the same to a classifier on the GPU and to one on the CPU, and compares their weights.
  static void expect_as_on_cpu(FunctionRef<void(Sequential&)> action, int64_t features = 12) {
    const Ref<Sequential> model = classifier(features);
    action(*model);
    const ScopedSetting on_cpu({"cpu", Mode::Graph});
    const Ref<Sequential> twin = classifier(features);
    action(*twin);
    const Tensors actual = model->get_weights();
    const Tensors expected = twin->get_weights();
    for (size_t i = 0; i < actual.size(); ++i) EXPECT_TRUE(all_close(actual[i], expected[i])) << "weight " << i;
  }

 private:
  std::optional<ScopedSetting> setting_;
  CapturedLog log_;
};

}  // namespace cornu::testing
