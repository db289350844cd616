#include <cornu/trainer/data/arrays.h>
#include <cornu/trainer/data/dataset.h>

#include "tests/support/files.h"
#include "tests/support/support.h"

#include <algorithm>
#include <atomic>
#include <latch>
#include <numeric>
#include <stdexcept>

namespace cornu::testing {
namespace {

using Groups = std::vector<Ints>;

Ints counting(int64_t count) {
  Ints values(static_cast<size_t>(count));
  std::iota(values.begin(), values.end(), 0);
  return values;
}

Batch batch_of(const Ints& values) { return {.x = Tensor(values, {std::ssize(values)})}; }

Dataset rows_to(int64_t count) { return Dataset::from_tensors(batch_of(counting(count)).x); }

/// The same elements as `rows_to`, but readable only in order.
Dataset generated_to(int64_t count) {
  return Dataset::from_generator([count](int64_t) {
    return [count, next = int64_t{0}]() mutable {
      return next < count ? std::optional(batch_of({next++})) : std::nullopt;
    };
  });
}

Groups groups_of(const DataSource& source, int64_t pass = 0) {
  Groups groups;
  const auto iterator = source.iterate(pass);
  while (const std::optional<Batch> batch = iterator->next()) groups.push_back(batch->x.leaf().to_vector<int64_t>());
  EXPECT_FALSE(iterator->next());
  EXPECT_EQ(source.size().value_or(groups.size()), groups.size());
  return groups;
}

Ints values_of(const DataSource& source, int64_t pass = 0) {
  Ints values;
  for (const Ints& group : groups_of(source, pass)) values.insert(values.end(), group.begin(), group.end());
  return values;
}

Batch times_ten(const Batch& batch) {
  Ints values = batch.x.leaf().to_vector<int64_t>();
  for (int64_t& value : values) value *= 10;
  return batch_of(values);
}

TEST(DatasetPass, IsARangeThatOutlivesItsDataset) {
  static_assert(std::ranges::input_range<data::Pass>);
  const auto shuffled = [] { return rows_to(10).shuffle({.seed = 1}).batch(4).prefetch(); };
  Groups groups;
  for (const Batch& batch : shuffled().pass(3)) groups.push_back(batch.x.leaf().to_vector<int64_t>());
  EXPECT_EQ(groups, groups_of(shuffled(), 3));
  EXPECT_NE(groups, groups_of(shuffled(), 0));
  EXPECT_EQ(std::ranges::distance(generated_to(0).pass()), 0);
}

TEST(DatasetMasks, StayWithTheRowsOfTensors) {
  const Tensor mask({true, false, true, true, false, false}, {3, 2});
  const Dataset rows = Dataset::from_tensors(random_tensor({3, 2, 4}, 1).with_mask(mask));
  const Tensor x = rows.skip(1).batch(2).iterate(0)->next().value_or(Batch()).x;
  EXPECT_TRUE(same_bits(x.mask(), Tensor({true, true, false, false}, {2, 2})));
}

TEST(Dataset, StagesGiveTheSameOnRowsAndOnGenerators) {
  for (const Dataset& five : {rows_to(5), generated_to(5), rows_to(5).prefetch()}) {
    const std::vector<std::pair<Dataset, Groups>> cases{
        {five, {{0}, {1}, {2}, {3}, {4}}},
        {five.batch(2), {{0, 1}, {2, 3}, {4}}},
        {five.batch(9), {{0, 1, 2, 3, 4}}},
        {five.batch(2, {.drop_remainder = true}), {{0, 1}, {2, 3}}},
        {five.batch(3).batch(2), {{0, 1}, {2, 3}, {4}}},
        {five.take(2), {{0}, {1}}},
        {five.take(9).skip(3), {{3}, {4}}},
        {five.skip(9), {}},
        {five.shard(2, 1), {{1}, {3}}},
        {five.batch(2).shard(2, 0), {{0, 1}, {4}}},
        {five.repeat(2).batch(4), {{0, 1, 2, 3}, {4, 0, 1, 2}, {3, 4}}},
        {five.batch(4).repeat().take(3), {{0, 1, 2, 3}, {4}, {0, 1, 2, 3}}},
        {five.repeat(0), {}},
        {five.skip(5).repeat(), {}},
        {five.map(times_ten).batch(3), {{0, 10, 20}, {30, 40}}},
        {five.batch(3).map(times_ten, {.threads = 3}).prefetch(1), {{0, 10, 20}, {30, 40}}},
    };
    for (size_t i = 0; i < cases.size(); ++i) EXPECT_EQ(groups_of(cases[i].first), cases[i].second) << "case " << i;
  }
  EXPECT_EQ(rows_to(5).map(times_ten).shuffle().repeat(3).batch(2).prefetch().size(), 8);
  EXPECT_EQ(generated_to(5).batch(2).size(), std::nullopt);
  EXPECT_TRUE(rows_to(5).repeat().batch(2).skip(1).is_infinite());
  EXPECT_FALSE(rows_to(5).repeat().take(1).is_infinite());
}

TEST(Dataset, AShuffleIsAPermutationThatDependsOnSeedAndPass) {
  for (const int64_t count : {0, 1, 100, 256, 1025}) {
    for (const Dataset& input : {rows_to(count), generated_to(count)}) {
      const Dataset shuffled = input.shuffle({.seed = 1, .buffer_size = 50}).batch(64);
      const Ints first = values_of(shuffled);
      EXPECT_TRUE(std::ranges::is_permutation(first, counting(count)));
      EXPECT_EQ(values_of(shuffled), first);
      if (count < 100) continue;
      EXPECT_NE(values_of(shuffled, 1), first);
      EXPECT_NE(values_of(input.shuffle({.seed = 2, .buffer_size = 50})), first);
      const Ints twice = values_of(shuffled.repeat(2));
      EXPECT_NE(Ints(twice.begin() + count, twice.end()), Ints(twice.begin(), twice.begin() + count));
    }
  }
}

TEST(Dataset, AShuffleOfRowsPutsEachRowAnywhere) {
  // Each count is binomial with a mean of 200 and a deviation of 13.
  std::vector<Ints> counts(6, Ints(6));
  const Dataset shuffled = rows_to(6).shuffle({.seed = 3, .buffer_size = 1}).batch(6);
  for (int64_t pass = 0; pass < 1200; ++pass) {
    const Ints order = values_of(shuffled, pass);
    for (size_t place = 0; place < 6; ++place) ++counts[place][static_cast<size_t>(order[place])];
  }
  for (const Ints& place : counts) {
    EXPECT_GT(std::ranges::min(place), 145);
    EXPECT_LT(std::ranges::max(place), 255);
  }
}

TEST(Dataset, FilesGiveWhatTensorsGiveAndAreNotMapped) {
  const TemporaryFolder folder;
  const TensorTree x{{"a", random_tensor({37, 2, 3}, 1)}, {"b", random_tensor({37}, 2, 0, 9, DType::UInt8)}};
  const Tensor y = random_tensor({37, 1}, 3, 0, 1, DType::Float64);
  const Tensor weights = random_tensor({37}, 4);
  const data::DataFiles files{folder.file("x.npz"), folder.file("y.csv"), folder.file("w.npy")};
  data::save_npz(files.x, x);
  data::save_csv(files.y, y);
  data::save_npy(files.sample_weight, weights);

  const auto on_disk = Dataset::from_files(files).shuffle({.seed = 5}).batch(8).prefetch().iterate(2);
  const auto in_memory = Dataset::from_tensors(x, y, weights).shuffle({.seed = 5}).prefetch().batch(8).iterate(2);
  for (int step = 0; step < 5; ++step) {
    const Batch got = on_disk->next().value_or(Batch());
    const Batch expected = in_memory->next().value_or(Batch());
    EXPECT_TRUE(same_bits(got.x["a"], expected.x["a"]));
    EXPECT_TRUE(same_bits(got.x["b"], expected.x["b"]));
    EXPECT_TRUE(same_bits(got.y, expected.y));
    EXPECT_TRUE(same_bits(got.sample_weight, expected.sample_weight));
  }
  EXPECT_EQ(file_content("/proc/self/maps").find(folder.path()), std::string::npos);
}

TEST(Dataset, KeepsTheUsersSourceAliveAndTellsItThePass) {
  class Passes final : public DataSource {
    std::unique_ptr<BatchIterator> iterate(int64_t pass) const override {
      return Dataset::from_tensors(batch_of({pass}).x).iterate(0);
    }
    std::optional<int64_t> size() const override { return 1; }
  };
  auto source = std::make_shared<Passes>();
  const std::weak_ptr<Passes> watch = source;
  EXPECT_EQ(values_of(Dataset::from_source(source).repeat(3), 1), (Ints{3, 4, 5}));
  auto iterator = Dataset::from_source(std::move(source)).iterate(0);
  EXPECT_FALSE(watch.expired());
  iterator.reset();
  EXPECT_TRUE(watch.expired());
}

TEST(Dataset, AnExceptionReachesTheConsumerInItsPlace) {
  const auto fail_at_three = [](Batch batch) {
    if (batch.x.leaf().item<int64_t>() == 3) throw std::domain_error("three");
    return batch;
  };
  for (const Dataset& dataset : {rows_to(9).map(fail_at_three), rows_to(9).map(fail_at_three).prefetch(8).prefetch(),
                                 rows_to(9).map(fail_at_three, {.threads = 4})}) {
    const auto iterator = dataset.iterate(0);
    for (int64_t i = 0; i < 3; ++i) EXPECT_EQ(iterator->next().value_or(Batch()).x.leaf().item<int64_t>(), i);
    EXPECT_THROW(iterator->next(), std::domain_error);
  }
}

TEST(Dataset, MapRunsOnSeveralThreadsAtOnce) {
  std::latch together(3);
  const auto meet = [&](Batch batch) {
    together.arrive_and_wait();
    return batch;
  };
  EXPECT_EQ(values_of(rows_to(3).map(meet, {.threads = 3})), counting(3));
}

TEST(Dataset, PrefetchWorksAheadByItsCountAndStopsWithItsIterator) {
  std::atomic<int> made = 0;
  const auto count = [&](Batch batch) {
    ++made;
    made.notify_all();
    return batch;
  };
  auto iterator = rows_to(2).repeat().map(count).prefetch(3).iterate(0);
  EXPECT_TRUE(iterator->next());
  for (int seen = made; seen < 4; seen = made) made.wait(seen);
  iterator.reset();
  EXPECT_EQ(made, 4);
}

TEST(Dataset, RefusesWhatItCannotDo) {
  const Dataset five = rows_to(5);
  const Dataset ragged = Dataset::from_generator([](int64_t) {
    return [width = int64_t{0}]() mutable { return std::optional(Batch{.x = random_tensor({1, ++width}, 1)}); };
  });
  const std::vector<std::pair<std::function<Dataset()>, std::vector<std::string>>> cases{
      {[&] { return five.batch(0); }, {"batch", "got 0"}},
      {[&] { return five.take(-1); }, {"take", "got -1"}},
      {[&] { return five.repeat(-1); }, {"repeat", "got -1"}},
      {[&] { return five.shard(2, 2); }, {"shard", "got 2"}},
      {[&] { return five.prefetch(0); }, {"prefetch", "got 0"}},
      {[&] { return five.shuffle({.buffer_size = 0}); }, {"buffer_size"}},
      {[&] { return five.map([](const Batch&) { return batch_of({1, 2}); }); }, {"map", "came back with 2"}},
      {[&] { return ragged.batch(2); }, {"(None, 1)", "(None, 2)"}},
      {[] { return Dataset::from_tensors(random_tensor({3}, 1), random_tensor({4}, 1)); }, {"3 rows", "y has 4"}},
      {[] { return Dataset::from_tensors(random_tensor({}, 1)); }, {"first axis"}},
      {[] { return Dataset::from_files({}); }, {"no array"}},
      {[] { return Dataset::from_source(nullptr); }, {"null"}},
  };
  for (const auto& item : cases) EXPECT_TRUE(throws_with([&] { item.first().iterate(0)->next(); }, item.second));
}

}  // namespace
}  // namespace cornu::testing
