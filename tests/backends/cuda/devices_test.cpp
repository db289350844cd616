// Choosing a GPU, moving between places, and what happens when the GPU or a library says no.

#include <cornu/core/backend.h>

#include "tests/backends/cuda/fixture.h"

#include <gmock/gmock.h>

namespace cornu::testing {
namespace {

class CudaDevices : public StandinTest {
 protected:
  const Tensor x_ = random_tensor({40, 12}, 1);
  const Tensor y_ = labels(40);
};

TEST_F(CudaDevices, AreChosenByNumber) {
  set_backend("auto");
  EXPECT_EQ(backend_name(), "cuda");
  EXPECT_EQ(&find_backend("cuda:0"), &current_backend());
  set_backend("cuda:1");
  EXPECT_THAT(current_backend().describe(), ::testing::HasSubstr("compute capability 9.0"));
  EXPECT_TRUE(throws_with([] { set_backend("cuda:2"); }, {"can't start", "no GPU 2", "has 2"}));
  EXPECT_EQ(backend_name(), "cuda:1");
}

TEST_F(CudaDevices, AModelGoesOnTrainingWhereverItIsTaken) {
  expect_as_on_cpu([&](Sequential& model) {
    const bool travels = backend_name() == "cuda";
    for (const char* backend : {"cuda", "cuda:1", "cpu", "cuda", "cuda:1"}) {
      const ScopedSetting setting({travels ? backend : "cpu", Mode::Graph});
      model.train_on_batch(x_, y_);
    }
  });
}

TEST_F(CudaDevices, TheHostsWritesReachTheGpuAndReadsLeaveItsCopy) {
  const Variable variable = Variable::zeros({{3}});
  variable.assign_add(Tensor({1.0F, 2.0F, 3.0F}, {3}));
  variable.mutable_buffer().as<float>()[1] = 10;
  EXPECT_TRUE(has_values(variable.value() * 2, {2, 20, 6}));
  variable.assign_add(variable);
  EXPECT_EQ(variable.buffer().as<float>()[2], 6);
  controls().reset_counts();
  EXPECT_TRUE(has_values(variable, {2, 20, 6}));
  EXPECT_EQ(count("cuMemcpyHtoDAsync"), 0);
}

TEST_F(CudaDevices, OutOfMemoryGivesTheSizesAndASmallerBatchWorks) {
  const Ref<Sequential> model = classifier(12, 2048);
  const Tensor x = random_tensor({16384, 12}, 1);
  const Tensor y = labels(16384);
  const Tensors before = model->get_weights();
  controls().set_memory_limit(controls().memory_in_use(0) + (size_t{32} << 20U));
  EXPECT_TRUE(throws_with([&] { model->fit(x, y, {.batch_size = 16384}); },
                          {"out of memory on GPU 0", "can't allocate", "are free", "smaller batch"}));
  EXPECT_TRUE(same_bits(model->get_weights()[0], before[0]));
  EXPECT_EQ(model->fit(x, y, {.batch_size = 32, .steps_per_epoch = 2}).steps, 2);
}

TEST_F(CudaDevices, IdleProgramsGiveUpTheirMemoryWhenItRunsOut) {
  constexpr size_t kMiB = size_t{1} << 20U;
  const Device& gpu = *current_backend().device();
  EXPECT_TRUE(throws_with([&] { gpu.allocate(size_t{1} << 50U); }, {"out of memory"}));
  controls().set_memory_limit(controls().memory_in_use(0) + (32 * kMiB));
  const Tensor x = random_tensor({1 << 20}, 1);
  const Program doubling(Mode::Jit, x.spec(), [](const TensorTree& batch) { return batch.leaf() * 2; });
  const double first = doubling(x).leaf().to_vector()[5];
  EXPECT_EQ(gpu.allocate(26 * kMiB).size(), 26 * kMiB);
  EXPECT_EQ(doubling(x).leaf().to_vector()[5], first);
}

TEST_F(CudaDevices, AFailedCaptureIsAnErrorAndTheNextWorks) {
  const Program doubling(Mode::Jit, x_.spec(), [](const TensorTree& batch) { return batch.leaf() * 2; });
  controls().fail_call("cuGraphInstantiateWithFlags", 1, 2);
  EXPECT_TRUE(throws_with([&] { doubling(x_); }, {"cuGraphInstantiateWithFlags", "CUDA_ERROR_OUT_OF_MEMORY"}));
  // The step runs once before it is captured, and its last launch fails in the capture.
  controls().fail_call("cuLaunchKernelEx", 2 * doubling.stats().kernels, 1);
  EXPECT_TRUE(throws_with([&] { doubling(x_); }, {"cuLaunchKernelEx"}));
  for (int i = 0; i < 2; ++i) EXPECT_TRUE(all_close(doubling(x_).leaf(), x_ + x_));
}

}  // namespace
}  // namespace cornu::testing
