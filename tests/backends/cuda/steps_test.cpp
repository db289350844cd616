// How batches reach the GPU.

#include <cornu/core/gpu_threads.h>
#include <cornu/core/jit.h>
#include <cornu/trainer/data/dataset.h>

#include "tests/backends/cuda/fixture.h"

#include <thread>

namespace cornu::testing {
namespace {

class CudaSteps : public CudaTest {
 protected:
  const Ref<Sequential> model_ = classifier();
  const Tensor x_ = random_tensor({203, 12}, 1);
  const Tensor y_ = labels(203);
};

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

TEST_F(CudaSteps, ABulkyBatchIsReadWhereItLiesOrGatheredIfShuffled) {
  // 16 MiB a batch, of which the step reads only the last column.
  constexpr int64_t kWidth = 1 << 20;
  const Tensor x = random_tensor({8, kWidth}, 3);
  const Tensor on_gpu = jit([](const Tensor& all) { return all + 1; })(x);
  const Ints order{0, 1, 2, 3, 7, 6, 5, 4};
  for (const Mode mode : {Mode::Graph, Mode::Jit}) {
    const Program last(mode, TensorSpec{{4, kWidth}},
                       [](const TensorTree& batch) { return batch.leaf()[{Slice{}, -1}]; });
    for (const bool shuffled : {false, true}) {
      std::vector<float> got(8);
      const Buffer output(got.data(), got.size() * sizeof(float));
      last.run({&on_gpu, 1}, {.steps = 2, .order = std::span(order).first(shuffled ? 8 : 0), .append_outputs = true},
               {&output, 1});
      for (int64_t row = 0; row < 8; ++row) {
        EXPECT_EQ(got[row], x.data<float>()[(((shuffled ? order[row] : row) + 1) * kWidth) - 1] + 1) << row;
      }
    }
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
