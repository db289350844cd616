#include <cornu/core/ops/ops.h>
#include <cornu/layers/core/dense.h>
#include <cornu/layers/rnn/gru.h>
#include <cornu/trainer/data/dataset.h>
#include <cornu/trainer/models/sequential.h>

#include "tests/support/support.h"

#include <cmath>
#include <set>

namespace cornu::testing {
namespace {

/// For each length, that many copies of it.
Tensors runs_of(const Ints& lengths) {
  Tensors runs;
  for (const int64_t length : lengths) runs.emplace_back(Ints(length, length), Shape{length});
  return runs;
}

std::vector<Batch> all_batches(const Dataset& dataset, int64_t pass = 0) {
  std::vector<Batch> batches;
  for (const auto iterator = dataset.iterate(pass); const auto batch = iterator->next();) batches.push_back(*batch);
  EXPECT_EQ(dataset.size().value_or(batches.size()), batches.size());
  return batches;
}

/// In the compiled modes, `train_step` runs once for each program.
class TraceCounter : public Sequential {
 public:
  TraceCounter() : Sequential{Input({kUnknown, 1}), layers::GRU(2), layers::Dense(1)} {}
  TensorTree train_step(const Batch& data) override {
    ++programs;
    return Sequential::train_step(data);
  }

  int programs = 0;
};

TEST(Buckets, HoldSimilarLengthsWithMasksAndShareWhatIsLeftOver) {
  const Dataset samples = Dataset::from_sequences(runs_of({3, 1, 4, 5, 0}), Tensor({10, 11, 12, 13, 14}, {5}));
  const auto batches =
      all_batches(samples.take(4).bucket_by_sequence_length(2, {.lengths = {2, 4, 6}, .padding_value = -1}));
  ASSERT_EQ(batches.size(), 2);
  EXPECT_TRUE(has_values(batches[0].x, {3, 3, 3, -1, 4, 4, 4, 4}));
  EXPECT_TRUE(has_values(batches[0].x.leaf().mask(), {1, 1, 1, 0, 1, 1, 1, 1}));
  EXPECT_TRUE(has_values(batches[0].y, {10, 12}));
  EXPECT_TRUE(has_values(batches[1].x, {1, -1, -1, -1, -1, -1, 5, 5, 5, 5, 5, -1}));
  EXPECT_TRUE(has_values(batches[1].y, {11, 13}));
  EXPECT_TRUE(batches[0].sample_weight.is_none());

  const Dataset in_order = samples.bucket_by_sequence_length(2, {.lengths = {2, 4, 6}, .keep_order = true});
  const auto ordered = all_batches(in_order);
  EXPECT_EQ(in_order.size(), 3);
  EXPECT_TRUE(has_values(ordered[0].x, {3, 3, 3, 0, 1, 0, 0, 0}));
  EXPECT_TRUE(has_values(ordered[1].y, {12, 13}));
  EXPECT_TRUE(same_bits(ordered[2].x.leaf().mask(), ops::zeros({1, 2}, DType::Bool)));

  // Regrouping and padding again keep the masks that are there.
  const auto again = all_batches(in_order.take(1).batch(1).bucket_by_sequence_length(2, {.lengths = {5}}));
  EXPECT_TRUE(has_values(again[0].x.leaf().mask(), {1, 1, 1, 0, 0, 1, 0, 0, 0, 0}));
}

TEST(Buckets, PadEachSequenceOfADictAndTheTargetsOfEachStep) {
  const Dataset samples = Dataset::from_sequences(runs_of({1, 2}), runs_of({3, 1})).map([](Batch sample) {
    sample.x = {{"words", sample.x}, {"age", Tensor({7, 8}, {1, 2})}};
    return sample;
  });
  const data::BucketOptions options{.lengths = {2, 4}, .pad_targets = true, .unpadded = {"age"}};
  const Batch batch = all_batches(samples.bucket_by_sequence_length(2, options))[0];
  EXPECT_TRUE(has_values(batch.x["words"], {2, 2, 0, 0, 1, 0, 0, 0}));
  EXPECT_TRUE(has_values(batch.x["age"], {7, 8, 7, 8}));
  EXPECT_FALSE(batch.x["age"].leaf().mask().defined());
  EXPECT_TRUE(has_values(batch.y, {1, 0, 0, 0, 3, 3, 3, 0}));
  EXPECT_TRUE(has_values(batch.sample_weight, {1, 0, 0, 0, 1, 1, 1, 0}));

  const Dataset weighted = samples.map([](const Batch& sample) { return Batch{sample.x, sample.y, sample.y}; });
  EXPECT_TRUE(same_bits(all_batches(weighted.bucket_by_sequence_length(2, options))[0].sample_weight, batch.y));
}

TEST(Buckets, AnEpochOver500LengthsCompilesAtMostADozenPrograms) {
  Tensors x;
  for (int64_t length = 1; length <= 500; ++length) x.push_back(random_tensor({length, 1}, length));
  const Dataset batches =
      Dataset::from_sequences(x, ops::arange(500) / 500).shuffle({.seed = 1}).bucket_by_sequence_length(32);
  std::multiset<double> seen;
  for (const Batch& batch : all_batches(batches)) {
    for (const double target : batch.y.leaf().to_vector<double>()) seen.insert(target);
  }
  EXPECT_EQ(seen.size(), 500);
  EXPECT_EQ(std::set(seen.begin(), seen.end()).size(), 500);
  EXPECT_FALSE(same_bits(all_batches(batches, 1)[0].y, all_batches(batches, 0)[0].y));

  for (const Mode mode : {Mode::Graph, Mode::Jit}) {
    const ScopedSetting setting({.mode = mode});
    TraceCounter model;
    model.compile({.optimizer = "sgd", .loss = "mse"});
    model.fit(batches, {.verbose = 0});
    // The 16 sequences of the first bucket join those of the second. Then 64, 128, 256, 512, and the short batch.
    EXPECT_EQ(model.programs, 6);
    model.fit(batches, {.epochs = 2, .verbose = 0});
    EXPECT_EQ(model.programs, 6);
  }
}

class PaddedSteps : public SettingTest {};
CORNU_IN_EVERY_SETTING(PaddedSteps);

TEST_P(PaddedSteps, ChangeNoPredictionAndNoLoss) {
  Sequential last{Input({kUnknown, 2}), layers::GRU(3)};
  Sequential each{Input({kUnknown, 2}), layers::GRU(3, {.return_sequences = true})};
  each.compile({.optimizer = "sgd", .loss = "mse"});
  Tensors x;
  Tensors y;
  Tensors alone;
  double total = 0;
  for (const int64_t length : {5, 2, 3}) {
    x.push_back(random_tensor({length, 2}, length));
    y.push_back(random_tensor({length, 3}, length));
    alone.push_back(last(ops::expand_dims(x.back(), 0)));
    total += ops::sum(ops::square(each(ops::expand_dims(x.back(), 0)).leaf() - y.back())).item();
  }
  const Dataset inputs =
      Dataset::from_sequences(x).bucket_by_sequence_length(2, {.padding_value = 9, .keep_order = true});
  EXPECT_TRUE(all_close(last.predict(inputs, {.verbose = 0}), ops::concatenate(alone)));
  const Dataset pairs =
      Dataset::from_sequences(x, y).bucket_by_sequence_length(3, {.padding_value = 9, .pad_targets = true});
  EXPECT_NEAR(each.evaluate(pairs, {.verbose = 0})["loss"], total / 30, 1e-5);
}

TEST(Buckets, RefuseBadInput) {
  const Dataset samples = Dataset::from_sequences(runs_of({1, 5}), Tensor({0, 1}, {2}));
  const std::vector<std::pair<data::BucketOptions, std::string>> cases{
      {{.lengths = {4, 4}}, "ascending, got 4, 4"},
      {{.lengths = {0, 8}}, "1 or more"},
      {{.lengths = {4}}, "has 5 steps, but the last of the lengths is 4"},
      {{.padding_value = 0.5}, "0.5 does not fit int64"},
      {{.padding_value = NAN}, "finite"},
      {{.pad_targets = true}, "y needs steps on axis 1"},
      {{.unpadded = {"age"}}, "unpadded has \"age\""},
  };
  for (const auto& bad : cases) {
    EXPECT_TRUE(throws_with([&] { all_batches(samples.bucket_by_sequence_length(2, bad.first)); }, {bad.second}));
  }
  const Tensors x = runs_of({1, 5});
  const Dataset by_step = Dataset::from_sequences(x, x);
  const Dataset weighted = by_step.map([](const Batch& one) { return Batch{one.x, one.y, ops::ones({1})}; });
  EXPECT_TRUE(throws_with([&] { all_batches(weighted.bucket_by_sequence_length(2, {.pad_targets = true})); },
                          {"sample_weight needs a value for each"}));
  EXPECT_TRUE(throws_with([&] { all_batches(by_step.bucket_by_sequence_length(2)); }, {"cannot join", "pad_targets"}));
  EXPECT_TRUE(throws_with([&] { all_batches(samples.batch(2)); }, {"bucket_by_sequence_length"}));
  EXPECT_TRUE(throws_with([&] { all_batches(samples.bucket_by_sequence_length(0)); }, {"batch_size"}));
  EXPECT_TRUE(
      throws_with([&] { all_batches(Dataset::from_tensors(x[1]).bucket_by_sequence_length(2)); }, {"x needs steps"}));
  EXPECT_TRUE(throws_with([&] { Dataset::from_sequences(x, x[1]); }, {"2 sequences, but targets for 5"}));
  EXPECT_TRUE(throws_with([&] { Dataset::from_sequences({x[0], Tensor()}); }, {"x[1] has no values"}));
  EXPECT_TRUE(throws_with([&] { Dataset::from_sequences({x[0], Tensor(1)}); }, {"x[1] is a lone number"}));
  EXPECT_TRUE(throws_with([&] { Dataset::from_sequences({x[0], ops::ones({2, 2})}); }, {"x[1] is float32(2, 2)"}));
}

}  // namespace
}  // namespace cornu::testing
