// The ranks keep one state and take the same decisions, or else all get an error.

#include "tests/distribution/ranks.h"
#include "tests/support/files.h"

#include <gmock/gmock.h>

#include <thread>

namespace cornu::testing {
namespace {

class Accord : public Ranks {
 protected:
  bool is_last() const { return rank() == size() - 1; }
  static void fit(Sequential& model, int64_t rows = 24) {
    model.fit(features(rows), labels(rows), {.batch_size = 8, .verbose = 0});
  }
};

TEST_F(Accord, EveryRankStartsFromTheStateOfRankZero) {
  int64_t own_seed = rank();
  expect_as_alone([&] {
    set_random_seed(std::exchange(own_seed, 0));
    Sequential model = classifier();
    fit(model);
    return outcome(model);
  });
}

TEST_F(Accord, OneRanksCallbackStopsAllAndRankZeroSetsTheRate) {
  bool is_shared = true;
  expect_as_alone([&] {
    const bool alone = !std::exchange(is_shared, false);
    Sequential model = classifier();
    const auto act = [&](int64_t epoch, Logs&) {
      model.optimizer()->set_learning_rate(alone || rank() == 0 ? 0.5 / (1.0 + epoch) : 7);
    };
    const auto stop = [&, steps = 0](int64_t, const Logs&) mutable { model.stop_training = ++steps == 8; };
    Callbacks callbacks{callbacks::LambdaCallback({.on_epoch_end = act})};
    if (alone || is_last()) callbacks.emplace_back(callbacks::LambdaCallback({.on_train_batch_end = stop}));
    const History history =
        model.fit(features(24), labels(24), {.batch_size = 8, .epochs = 9, .verbose = 0, .callbacks = callbacks});
    EXPECT_EQ(history.steps, 8);
    return outcome(model);
  });
}

TEST_F(Accord, AnInterruptionOfOneRankEndsAll) {
  Sequential model = classifier();
  const std::jthread interrupter([&] {
    if (is_last()) model.interrupt_training = true;
  });
  EXPECT_TRUE(model.fit(features(24), labels(24), {.epochs = 1'000'000'000, .verbose = 0}).interrupted);
}

TEST_F(Accord, ABadLabelInOneShareFailsEveryRankAndLosesNothing) {
  Sequential model = classifier();
  const Tensors before = model.get_weights();
  const Tensor bad({0, 1, 2, 0, 1, 2, 0, 17}, {8});
  EXPECT_TRUE(throws_with([&] { model.train_on_batch(features(8), bad); }, {"17"}));
  EXPECT_TRUE(same_bits(model.get_weights()[0], before[0]));
  EXPECT_GT(model.train_on_batch(features(8), labels(8))["loss"], 0);
}

TEST_F(Accord, DifferencesAreErrorsThatNameThem) {
  const std::string other = "but rank " + std::to_string(size() - 1);
  Sequential odd = classifier(is_last() ? 9 : 8);
  EXPECT_TRUE(throws_with([&] { fit(odd); }, {"the ranks have different models", other}));

  Sequential model = classifier();
  EXPECT_TRUE(throws_with([&] { fit(model, is_last() ? 25 : 24); },
                          {"different lengths of data", "24 rows", other, "25 rows"}));
  EXPECT_TRUE(
      throws_with([&] { model.predict(features(8) + rank(), {.verbose = 0}); }, {"different data", "all the data"}));
  const Dataset batches = Dataset::from_generator([&](int64_t) {
    return [left = is_last() ? 2 : 3]() mutable {
      return left-- > 0 ? std::optional(Batch{features(8), labels(8)}) : std::nullopt;
    };
  });
  EXPECT_TRUE(
      throws_with([&] { model.fit(batches, {.verbose = 0}); }, {"different lengths of data", "more than 2 batches"}));
  EXPECT_TRUE(
      throws_with([&] { is_last() ? ranks_.barrier() : fit(model); }, {"same calls", "the start of fit", "a barrier"}));
  model.set_mode(Mode::Eager);
  EXPECT_TRUE(throws_with([&] { fit(model); }, {"a data-parallel run needs graph or jit mode"}));
}

TEST_F(Accord, ShardedDataAndMixedSamplesGetAWarning) {
  classifier().fit(Dataset::from_tensors(features(48), labels(48)).shard(size(), rank()).batch(12), {.verbose = 0});
  jit([](const Tensor& x) { return ops::flip(x, 0); })(random_tensor({8, 20}, 1));
  if (rank() > 0) {
    EXPECT_THAT(log_.warnings, ::testing::IsEmpty());
    return;
  }
  EXPECT_THAT(log_.warnings, ::testing::ElementsAre(::testing::HasSubstr("Give every rank all the data"),
                                                    ::testing::HasSubstr("reverse mixes the samples")));
}

TEST_F(Accord, OnlyRankZeroPrintsAndWrites) {
  const TemporaryFolder own;
  Sequential model = classifier();
  model.fit(
      features(24), labels(24),
      {.epochs = 2,
       .callbacks = {callbacks::CSVLogger(own.file("log.csv")), callbacks::ModelCheckpoint(own.file("best.keras")),
                     callbacks::TensorBoard({.log_dir = own.file("board")}),
                     callbacks::SimpleCheckpoint(CheckpointManager(own.file("steps")))}});
  model.save(own.file("last.keras"));
  model.save_weights(own.file("last.weights.h5"));
  EXPECT_EQ(folder_names(own.path()).size(), rank() == 0 ? 6 : 0);
  EXPECT_EQ(log_.text.empty(), rank() > 0);

  if (!is_last()) return;
  const DataParallel::Alone alone;
  model.save(own.file("own.keras"));
  EXPECT_TRUE(all_close(load_model(own.file("own.keras"))->predict_on_batch(features(3)), model(features(3))));
}

TEST_F(Accord, BenchmarksAddThroughputsAndTakeTheLongestTimes) {
  double now = 0;
  layers::Dense layer(2);
  const BenchmarkResult result = benchmark_predict(
      layer, features(24), {.samples = 24, .batch_size = 12, .runs = 1, .clock = [&] { return now += 1 + rank(); }});
  double throughput = 0;
  for (int other = 0; other < size(); ++other) throughput += 12.0 / size() / (1 + other);
  EXPECT_DOUBLE_EQ(result.throughput().mean, throughput);
  EXPECT_DOUBLE_EQ(result.latency().max, size());
  EXPECT_DOUBLE_EQ(result.total_time().mean, 2 * size());
}

}  // namespace
}  // namespace cornu::testing
