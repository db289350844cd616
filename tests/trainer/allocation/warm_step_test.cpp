// What a warm step costs on the cpu backend. This program counts every call of operator new.

#include <cornu/core/autodiff.h>
#include <cornu/core/jit.h>
#include <cornu/trainer/losses/crossentropy.h>
#include <cornu/trainer/optimizers/adam.h>
#include <cornu/trainer/predictor.h>

#include "tests/trainer/examples.h"

#include <atomic>
#include <cstdlib>
#include <new>
#include <thread>

namespace {

std::atomic<int64_t> allocations = 0;

void* counted(size_t size, size_t alignment) {
  ++allocations;
  void* memory = std::aligned_alloc(alignment, (size + alignment) / alignment * alignment);
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}

}  // namespace

void* operator new(size_t size) { return counted(size, alignof(std::max_align_t)); }
void* operator new(size_t size, std::align_val_t alignment) { return counted(size, static_cast<size_t>(alignment)); }
// A sanitizer would supply these two itself.
void* operator new(size_t size, const std::nothrow_t& /*tag*/) noexcept try {
  return operator new(size);
} catch (const std::bad_alloc&) {
  return nullptr;
}
void* operator new(size_t size, std::align_val_t alignment, const std::nothrow_t& /*tag*/) noexcept try {
  return operator new(size, alignment);
} catch (const std::bad_alloc&) {
  return nullptr;
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, size_t /*size*/) noexcept { std::free(memory); }
void operator delete(void* memory, std::align_val_t /*alignment*/) noexcept { std::free(memory); }
void operator delete(void* memory, size_t /*size*/, std::align_val_t /*alignment*/) noexcept { std::free(memory); }

namespace cornu::testing {
namespace {

constexpr int64_t kBatch = 32;
constexpr int64_t kSteps = 12;

class Perceptron : public Layer, public Trainer {
 protected:
  TensorTree call(const TensorTree& x, const CallOptions& /*options*/) override { return last_(second_(first_(x))); }

 private:
  Ref<layers::Dense> first_ = add_layer(layers::Dense(256, {.activation = "relu"}));
  Ref<layers::Dense> second_ = add_layer(layers::Dense(128, {.activation = "relu"}));
  Ref<layers::Dense> last_ = add_layer(layers::Dense(10, {.activation = "softmax"}));
};

class WarmStep : public SettingTest {
 protected:
  void SetUp() override {
    model_.compile({.optimizer = "adam", .loss = "sparse_categorical_crossentropy", .metrics = {"accuracy"}});
  }

  Perceptron model_;
  const Tensor x_ = random_tensor({kSteps * kBatch, 784}, 1, 0, 1, DType::Float64);
  const Tensor y_ = ops::cast(random_tensor({kSteps * kBatch}, 2, 0, 9.9), DType::Int32);
};

INSTANTIATE_TEST_SUITE_P(All, WarmStep, ::testing::Values(Setting{"cpu", Mode::Graph}, Setting{"cpu", Mode::Jit}),
                         ::testing::PrintToStringParamName());

TEST_P(WarmStep, MoreStepsAllocateNoMore) {
  const auto cost = [&](int64_t steps) {
    const int64_t before = allocations;
    model_.fit(x_, y_,
               {.batch_size = kBatch,
                .verbose = 0,
                .callbacks = {Callback()},
                .validation_data = {x_, y_},
                .class_weight = {{1, 2}},
                .steps_per_epoch = steps,
                .validation_steps = steps});
    model_.predict(x_, {.batch_size = kBatch, .verbose = 0, .steps = steps});
    return allocations - before;
  };
  cost(kSteps);
  const int64_t few = cost(2);
  EXPECT_GT(few, 0);
  EXPECT_EQ(cost(kSteps), few);
}

TEST_P(WarmStep, NothingIsAllocatedBetweenBatchHooks) {
  struct Watch : Callback {
    void on_train_batch_end(int64_t batch, const Logs& logs) override {
      counts.at(static_cast<size_t>(batch)) = allocations;
      loss = logs["loss"];
    }
    std::array<int64_t, kSteps> counts{};
    double loss = 0;
  };
  const Ref watch = Watch();
  model_.fit(x_, y_, {.batch_size = kBatch, .verbose = 0, .callbacks = {watch}});
  EXPECT_THAT(watch->counts, ::testing::Each(watch->counts[0]));
  EXPECT_EQ(watch->loss, model_.history()["loss"][0]);
}

TEST_P(WarmStep, APredictorAllocatesNothingFromItsFirstCallOn) {
  Predictor predictor(model_, {1, 784});
  const std::vector<float> x(784, 0.5F);
  std::array<float, 10> y{};
  std::thread([&] {
    const int64_t before = allocations;
    for (int64_t version = 0; version < 5; ++version) {
      EXPECT_EQ(predictor.predict(x, y), version);
      predictor.update();
    }
    EXPECT_EQ(allocations, before);
  }).join();
  EXPECT_TRUE(all_close(Tensor(y.data(), {1, 10}), model_(Tensor(x, {1, 784}))));
}

TEST_P(WarmStep, AdamOverAllVariablesAddsAtMostOneKernel) {
  model_.build_for(Shape{kUnknown, 784});
  const Variables variables = model_.trainable_variables();
  const losses::SparseCategoricalCrossentropy loss_fn;
  optimizers::Adam adam;
  const auto differentiate = [&](const Tensor& x, const Tensor& y) {
    return value_and_grad([&] { return loss_fn(y, model_(x)); }, variables);
  };
  const auto gradients_only = jit([&](const Tensor& x, const Tensor& y) {
    auto [loss, gradients] = differentiate(x, y);
    return std::tuple(loss, gradients);
  });
  const auto whole_step = jit([&](const Tensor& x, const Tensor& y) {
    auto [loss, gradients] = differentiate(x, y);
    adam.apply(gradients, variables);
    return loss;
  });
  const Tensor x = ops::zeros({kBatch, 784});
  const Tensor y = y_[Slice{0, kBatch}];
  EXPECT_LE(whole_step.program(x, y)->stats().kernels, gradients_only.program(x, y)->stats().kernels + 1);
}

}  // namespace
}  // namespace cornu::testing
