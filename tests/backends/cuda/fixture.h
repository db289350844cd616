#pragma once
// These tests hold a GPU's results against the CPU's.

#include <cornu/core/ops/ops.h>
#include <cornu/core/random/seed.h>
#include <cornu/layers/core/dense.h>
#include <cornu/trainer/models/sequential.h>

#include "tests/cuda_standin/control.h"
#include "tests/support/gradient_check.h"

namespace cornu::testing {

/// Runs on the stand-in, and on a real GPU if that is the tested backend.
class CudaTest : public ::testing::Test {
 protected:
  void SetUp() override {
    if (standin::control() == nullptr && tested_backend() != "cuda") {
      GTEST_SKIP() << "this needs tools/with-cuda-standin, or a GPU and CORNU_TEST_BACKEND=cuda";
    }
    setting_.emplace(Setting{"cuda", Mode::Jit});
  }
  void TearDown() override {
    if (standin::control() == nullptr) return;
    standin::control()->set_memory_limit(0);
    EXPECT_EQ(standin::control()->take_violations(), "");
  }

  static void expect_as_reference(FlatFunction function, const Tensors& inputs) {
    const Tensors expected = run_in({"reference", Mode::Eager}, function, inputs);
    for (const Mode mode : {Mode::Eager, Mode::Jit}) {
      EXPECT_TRUE(results_agree(run_in({"cuda", mode}, function, inputs), expected, 2e-5)) << to_string(mode);
    }
  }

  /// The launches of the function in jit mode.
  static std::string plan_of(FlatFunction function, const Tensors& inputs) {
    const auto flat = [&](const TensorTree& batch) { return TensorTree(function(batch.flatten())); };
    return Program(Mode::Jit, specs_of(inputs), flat).explain();
  }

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

/// For tests that use the stand-in's controls.
class StandinTest : public CudaTest {
 protected:
  void SetUp() override {
    if (standin::control() == nullptr) GTEST_SKIP() << "this needs tools/with-cuda-standin";
    CudaTest::SetUp();
  }

  static const standin::Control& controls() { return *standin::control(); }
  static int64_t count(const char* call) { return controls().count(call); }
};

}  // namespace cornu::testing
