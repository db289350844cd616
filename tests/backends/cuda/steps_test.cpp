// What steps ask of the driver, and how batches reach the GPU.

#include <cornu/callbacks/lambda_callback.h>
#include <cornu/core/gpu_threads.h>
#include <cornu/core/jit.h>
#include <cornu/trainer/data/dataset.h>

#include "tests/backends/cuda/fixture.h"

#include <thread>

namespace cornu::testing {
namespace {

class CudaSteps : public CudaTest {
 protected:
  /// Fits for three epochs, and counts the calls of the last.
  template <class... Data>
  void fit_and_count(FitOptions options, const Data&... data) {
    options.epochs = 3;
    options.callbacks = {callbacks::LambdaCallback({.on_epoch_begin = [](int64_t) { controls().reset_counts(); }})};
    model_->fit(data..., options);
  }

  static void expect_only_graph_launches(int64_t steps) {
    EXPECT_EQ(count("cuGraphLaunch"), steps);
    for (const char* call : {"cuLaunchKernel", "cublasLtMatmul", "cuMemAlloc", "cuMemFree", "cuMemHostAlloc",
                             "pageable copy", "cuStreamSynchronize", "cuStreamBeginCapture", "cuModuleLoadData"}) {
      EXPECT_EQ(count(call), 0) << call;
    }
  }

  const Ref<Sequential> model_ = classifier();
  const Tensor x_ = random_tensor({203, 12}, 1);
  const Tensor y_ = labels(203);
};

TEST_F(CudaSteps, AWarmStepIsOneGraphLaunch) {
  for (const bool shuffle : {true, false}) {
    fit_and_count({.batch_size = 8, .shuffle = shuffle}, x_, y_);
    expect_only_graph_launches(26);
  }
}

TEST_F(CudaSteps, ADatasetsStepsAreOneGraphLaunchEach) {
  fit_and_count({}, data::Dataset::from_tensors(x_, y_).batch(8));
  expect_only_graph_launches(26);
}

TEST_F(CudaSteps, GraphModeLaunchesKernelsInOrder) {
  const ScopedSetting setting({"cuda", Mode::Graph});
  fit_and_count({.batch_size = 8}, x_, y_);
  EXPECT_EQ(count("cuGraphLaunch"), 0);
  EXPECT_EQ(count("cublasLtMatmul"), 5 * 26);
  EXPECT_EQ(count("cuMemAlloc"), 0);
}

TEST_F(CudaSteps, ANewLearningRateNeedsNoCapture) {
  expect_as_on_cpu([&](Sequential& model) {
    model.fit(x_, y_, {.batch_size = 32, .shuffle = false});
    controls().reset_counts();
    model.optimizer()->set_learning_rate(0.05);
    model.fit(x_, y_, {.batch_size = 32, .shuffle = false});
    EXPECT_EQ(count("cuStreamBeginCapture"), 0);
  });
}

TEST_F(CudaSteps, NothingWaitsUntilAValueIsRead) {
  const Variable total = Variable::zeros({{203, 12}});
  auto accumulate = jit([&](const Tensor& x) {
    total.assign_add(x);
    return ops::sum(total.value());
  });
  accumulate(x_);
  controls().reset_counts();
  const Tensor result = accumulate(x_ * 2) / 3;
  EXPECT_EQ(count("cuStreamSynchronize") + count("cuMemcpyDtoHAsync"), 0);
  EXPECT_TRUE(all_close(result, ops::sum(x_)));
}

TEST_F(CudaSteps, ABadLabelHoldsBackTheStepsThatWereQueuedAfterIt) {
  std::vector<int32_t> classes = y_.to_vector<int32_t>();
  classes[100] = 9;
  const Tensor bad(classes, {203});
  expect_as_on_cpu([&](Sequential& model) {
    EXPECT_TRUE(throws_with([&] { model.fit(x_, bad, {.batch_size = 4, .shuffle = false}); }, {"9"}));
    EXPECT_TRUE(throws_with([&] { model.fit(data::Dataset::from_tensors(x_, bad).batch(4)); }, {"9"}));
    EXPECT_EQ(model.optimizer()->iterations().item(), 50);
    model.fit(x_, y_, {.batch_size = 4, .shuffle = false});
  });
}

TEST_F(CudaSteps, DataOfManyParcelsArrivesWholeInEveryThreadMode) {
  // 20 MB, borrowed so that it is not kept on the GPU.
  const Tensor owner = random_tensor({1250, 4096}, 3);
  const Tensor x = Tensor::borrow(owner.data<float>().data(), owner.shape());
  Ints order(1250);
  for (size_t i = 0; i < order.size(); ++i) order[i] = static_cast<int64_t>(i * 7 % 1250);
  const Program copy(Mode::Jit, TensorSpec{{50, 4096}}, [](const TensorTree& batch) { return batch; });
  for (const GpuThreadMode mode : {GpuThreadMode::Global, GpuThreadMode::GpuPrivate, GpuThreadMode::GpuShared}) {
    set_gpu_threads({.mode = mode, .gpus = 2, .threads_per_gpu = 3});
    const Buffer output = Buffer::allocate(x.spec().bytes());
    copy.run({&x, 1}, {.steps = 25, .order = order, .append_outputs = true}, {&output, 1});
    const ScopedSetting on_cpu({"cpu", Mode::Graph});
    EXPECT_TRUE(same_bits(Tensor::adopt(output, x.spec()), ops::take(x, Tensor(order, {1250}), 0)));
  }
  set_gpu_threads({});
}

TEST_F(CudaSteps, ShuffledDataGivesTheSameWhereverItLies) {
  const Tensor borrowed = Tensor::borrow(x_.data<float>().data(), x_.shape());
  for (const Tensor& x : {x_, borrowed, Tensor(x_ + 0)}) {
    expect_as_on_cpu([&](Sequential& model) { model.fit(x, y_, {.batch_size = 16, .epochs = 2}); });
  }
}

TEST_F(CudaSteps, ThreadsPredictAtOnce) {
  const auto predict = [&] { return model_->predict(x_, {.batch_size = 16, .verbose = 0}).leaf(); };
  const Tensor expected = predict();
  Tensors results(4);
  {
    std::vector<std::jthread> threads;
    for (Tensor& result : results) threads.emplace_back([&] { result = predict(); });
  }
  for (const Tensor& result : results) EXPECT_TRUE(same_bits(result, expected));
}

}  // namespace
}  // namespace cornu::testing
