#include <cornu/core/ops/ops.h>
#include <cornu/layers/attention/multi_head_attention.h>
#include <cornu/layers/core/dense.h>
#include <cornu/layers/core/embedding.h>
#include <cornu/layers/core/lambda.h>
#include <cornu/layers/normalization/batch_normalization.h>
#include <cornu/layers/regularization/dropout.h>
#include <cornu/layers/rnn/lstm.h>
#include <cornu/trainer/benchmark/benchmark.h>
#include <cornu/trainer/benchmark/samples.h>
#include <cornu/trainer/models/sequential.h>
#include <cornu/trainer/optimizers/sgd.h>

#include "tests/support/support.h"

#include <gmock/gmock.h>

#include <set>

namespace cornu::testing {
namespace {

using ::testing::DoubleNear;
using ::testing::ElementsAre;
using ::testing::Pointwise;

std::vector<double> figures(const Spread& spread) { return {spread.mean, spread.median, spread.min, spread.max}; }

/// One run of two batches of one sample, on a clock that notes the variable at each reading.
BenchmarkOptions watching(const Variable& variable, std::vector<double>& seen) {
  const auto clock = [&] {
    seen.push_back(variable.value().item());
    return static_cast<double>(seen.size());
  };
  return {.samples = 2, .batch_size = 1, .warmup_batches = 0, .runs = 1, .clock = clock};
}

class Benchmark : public SettingTest {};
CORNU_IN_EVERY_SETTING(Benchmark);

TEST_P(Benchmark, TimesTheRightBatchesAndNoOthers) {
  // A batch moves the clock on by the sum of its rows: 3, then 7, then 3 again. The fifth row fills no batch.
  const Variable time(0.0);
  const auto step = [&](const TensorTree& batch) {
    time.assign_add(ops::sum(batch));
    return batch;
  };
  const BenchmarkResult result = benchmark_function(
      step, Tensor({1.0F, 2.0F, 3.0F, 4.0F, 100.0F}, {5}),
      {.samples = 7, .batch_size = 2, .warmup_batches = 1, .runs = 2, .clock = [&] { return time.value().item(); }});
  EXPECT_EQ(time.value().item(), 3 + 13 + 13);
  EXPECT_EQ(result.batches(), 6);
  EXPECT_THAT(figures(result.latency()), ElementsAre(13.0 / 3, 3, 3, 7));
  EXPECT_THAT(figures(result.total_time()), ElementsAre(13, 13, 13, 13));
  EXPECT_THAT(figures(result.throughput()), Pointwise(DoubleNear(1e-15), {6.0 / 13, 2.0 / 3, 2.0 / 7, 2.0 / 3}));
}

TEST_P(Benchmark, ALayerLearnsBySgdOnlyWhileItIsTrained) {
  layers::Dense line(1, {.use_bias = false, .kernel_initializer = "zeros"});
  line.build_for({1, 1});
  const Tensor x({1.0F}, {1, 1});
  std::vector<double> seen;
  benchmark_train(line, x, x * 50, watching(line.kernel(), seen));
  benchmark_predict(line, x, watching(line.kernel(), seen));
  // w += 0.01 * 2 * (50 - w)
  EXPECT_THAT(seen, Pointwise(DoubleNear(1e-5), {0.0, 1.0, 1.98, 0.0, 0.0, 0.0}));
}

TEST_P(Benchmark, ACompiledModelUsesItsOwnLossAndOptimizer) {
  Sequential model{Input({1}), layers::Dense(1, {.use_bias = false, .kernel_initializer = "zeros"})};
  model.compile({.optimizer = optimizers::SGD(0.25), .loss = "mae"});
  const Variable kernel = model.weights()[0];
  const Tensor x({1.0F}, {1, 1});
  std::vector<double> seen;
  benchmark_train(model, x, x * 50, watching(kernel, seen));
  EXPECT_THAT(seen, ElementsAre(0, 0.25, 0.5));
}

TEST_P(Benchmark, AMeasuredModelGoesOnTrainingAsIfItWereNot) {
  const Tensor x = random_tensor({4, 2, 3}, 1);
  const Tensor y = random_tensor({4, 2}, 2);
  const auto trained = [&](bool measured) {
    set_random_seed(1);
    Sequential model{Input({2, 3}, {.batch_size = 2}), layers::LSTM(2, {.stateful = true}),
                     layers::BatchNormalization(), layers::Dropout(0.25)};
    model.compile({.optimizer = "adam", .loss = "mse", .metrics = {"mae"}});
    for (int epoch = 0; epoch < 2; ++epoch) {
      if (measured) {
        benchmark_predict(model, x, {.samples = 4, .batch_size = 2, .runs = 1});
        benchmark_train(model, x, y, {.samples = 4, .batch_size = 2, .runs = 1});
        EXPECT_EQ(model.loss_tracker()->result().item(), epoch == 0 ? 0 : model.history().logs[0].values(0)[0]);
      }
      model.fit(x, y, {.batch_size = 2, .verbose = 0, .shuffle = false});
    }
    return model.get_weights();
  };
  const Tensors expected = trained(false);
  const Tensors actual = trained(true);
  for (size_t i = 0; i < expected.size(); ++i) EXPECT_TRUE(same_bits(actual[i], expected[i]));
}

TEST_P(Benchmark, MasksReachTheLayer) {
  const Variable kept(0.0);
  layers::Lambda count([&](const Tensor& x, const CallOptions& options) {
    kept.assign_add(ops::sum(options.mask));
    return x;
  });
  const Tensor x = ops::ones({2, 2, 1}).with_mask(Tensor({true, true, true, false}, {2, 2}));
  std::vector<double> seen;
  benchmark_predict(count, x, watching(kept, seen));
  benchmark_train(count, x, {}, watching(kept, seen));
  EXPECT_THAT(seen, ElementsAre(0, 2, 3, 3, 5, 6));
}

TEST(BenchmarkInputs, GoToTheFurtherParametersOfACall) {
  const auto outputs = [](Layer&& layer, const std::vector<Shape>& shapes) {
    Tensors x;
    for (const Shape& shape : shapes) x.push_back(ops::ones(shape));
    return to_string(benchmark_output_specs(layer, x, 2));
  };
  EXPECT_EQ(outputs(layers::MultiHeadAttention(1, 2), {{4, 3, 5}, {4, 6, 7}}), "float32(2, 3, 5)");
  EXPECT_EQ(outputs(layers::LSTM(3), {{4, 2, 5}, {4, 3}, {4, 3}}), "float32(2, 3)");
  EXPECT_TRUE(throws_with([&] { outputs(layers::MultiHeadAttention(1, 2), std::vector(20, Shape{2, 1, 1})); },
                          {"takes at most", "query, value", "got 20"}));
}

TEST(BenchmarkInputs, AreValidIndicesAndDifferFromBatchToBatch) {
  const auto values = [](const Tensor& tensor) {
    const std::vector<float> all = tensor.to_vector();
    return std::set(all.begin(), all.end());
  };
  const TensorSpec floats{{10, 10}};
  const TensorSpec integers{{10, 10}, DType::Int32};
  const layers::Embedding embedding(3, 2);
  EXPECT_THAT(values(random_inputs(embedding, floats, 2)), ElementsAre(0, 1, 2));
  EXPECT_THAT(values(random_inputs(layers::Dense(1), integers, 2)), ElementsAre(0, 1));
  const TensorTree mixed = random_inputs(embedding, {integers, floats}, 2);
  EXPECT_EQ(to_string(specs_of(mixed)), "[int32(20, 10), float32(20, 10)]");
  EXPECT_THAT(values(mixed[0]), ElementsAre(0, 1, 2));
  EXPECT_EQ(values(mixed[1]).size(), 200);
}

TEST(BenchmarkInputs, BatchesAreNotCopied) {
  const Tensor all = random_tensor({6, 2}, 1);
  const Tensor last = batch_at(all, 2, 2);
  EXPECT_EQ(last.data<float>().data(), all.data<float>().data() + 8);
  EXPECT_TRUE(throws_with([&] { batch_at(all, 3, 2); }, {"(6, 2) has no batch number 3 of 2 rows"}));
}

TEST(BenchmarkOptions, AreChecked) {
  layers::Dense dense(2);
  const Tensor x = ops::ones({4, 3});
  const std::vector<std::pair<BenchmarkOptions, std::string>> cases = {
      {{.batch_size = 0}, "batch_size must be positive"},
      {{.batch_size = 2, .warmup_batches = -1}, "warmup_batches must be 0 or more"},
      {{.batch_size = 2, .runs = 0}, "runs must be positive"},
      {{.samples = 1, .batch_size = 2}, "1 samples don't fill one batch of 2"},
      {{.batch_size = 5}, "(4, 3) has no batch number 0 of 5 rows"},
  };
  for (const auto& test : cases) {
    EXPECT_TRUE(throws_with([&] { benchmark_predict(dense, x, test.first); }, {test.second}));
    EXPECT_TRUE(throws_with([&] { benchmark_train(dense, x, {}, test.first); }, {test.second}));
  }
  EXPECT_TRUE(throws_with([&] { benchmark_train(dense, x, x, {.batch_size = 2}); }, {"targets are float32(2, 3)"}));
}

}  // namespace
}  // namespace cornu::testing
