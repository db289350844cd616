// What steps ask of the driver.

#include <cornu/callbacks/lambda_callback.h>
#include <cornu/core/jit.h>
#include <cornu/trainer/data/dataset.h>

#include "tests/backends/cuda/fixture.h"

namespace cornu::testing {
namespace {

class CudaCalls : public StandinTest {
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
    for (const char* call : {"cuLaunchKernelEx", "cublasLtMatmul", "cuMemAlloc", "cuMemFree", "cuMemHostAlloc",
                             "pageable copy", "cuStreamSynchronize", "cuStreamBeginCapture", "cuModuleLoadData"}) {
      EXPECT_EQ(count(call), 0) << call;
    }
  }

  const Ref<Sequential> model_ = classifier();
  const Tensor x_ = random_tensor({203, 12}, 1);
  const Tensor y_ = labels(203);
};

TEST_F(CudaCalls, AWarmStepIsOneGraphLaunch) {
  for (const bool shuffle : {true, false}) {
    fit_and_count({.batch_size = 8, .shuffle = shuffle}, x_, y_);
    expect_only_graph_launches(26);
  }
}

TEST_F(CudaCalls, ADatasetsStepsAreOneGraphLaunchEach) {
  fit_and_count({}, data::Dataset::from_tensors(x_, y_).batch(8));
  expect_only_graph_launches(26);
}

TEST_F(CudaCalls, GraphModeLaunchesKernelsInOrder) {
  const ScopedSetting setting({"cuda", Mode::Graph});
  fit_and_count({.batch_size = 8}, x_, y_);
  EXPECT_EQ(count("cuGraphLaunch"), 0);
  EXPECT_GT(count("cuLaunchKernelEx"), 2 * 26);
  EXPECT_EQ(count("cuMemAlloc"), 0);
}

TEST_F(CudaCalls, ANewLearningRateNeedsNoCapture) {
  expect_as_on_cpu([&](Sequential& model) {
    model.fit(x_, y_, {.batch_size = 32, .shuffle = false});
    controls().reset_counts();
    model.optimizer()->set_learning_rate(0.05);
    model.fit(x_, y_, {.batch_size = 32, .shuffle = false});
    EXPECT_EQ(count("cuStreamBeginCapture"), 0);
  });
}

TEST_F(CudaCalls, NothingWaitsUntilAValueIsRead) {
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

TEST_F(CudaCalls, DataThatComesRoundAgainStaysOnTheGpu) {
  const auto uploads_in_last_epoch = [&](const Tensor& x, const Tensor& y) {
    fit_and_count({.batch_size = 203, .shuffle = false}, x, y);
    return count("cuMemcpyHtoDAsync");
  };
  const Tensor borrowed = Tensor::borrow(x_.data<float>().data(), x_.shape());
  EXPECT_LT(uploads_in_last_epoch(x_, y_), uploads_in_last_epoch(borrowed, y_));
}

}  // namespace
}  // namespace cornu::testing
