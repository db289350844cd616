#include <cornu/core/ops/ops.h>
#include <cornu/layers/core/dense.h>
#include <cornu/trainer/data/timeseries.h>
#include <cornu/trainer/models/sequential.h>
#include <cornu/trainer/optimizers/sgd.h>

#include "tests/support/support.h"

#include <algorithm>
#include <limits>

namespace cornu::testing {
namespace {

using data::timeseries_dataset_from_array;

Batch first_windows(const Dataset& windows, int64_t pass = 0) { return windows.iterate(pass)->next().value(); }

// Keras gives the same for the first two.
TEST(Timeseries, CutsWindowsWithTheTargetsAtTheirStarts) {
  const Tensor t = ops::arange(12);
  const Batch sparse = first_windows(timeseries_dataset_from_array(
      t, t * 10, 3, {.sequence_stride = 2, .sampling_rate = 2, .start_index = 1, .end_index = 11}));
  EXPECT_TRUE(same_bits(sparse.x, Tensor({1, 3, 5, 3, 5, 7, 5, 7, 9}, {3, 3})));
  EXPECT_TRUE(has_values(sparse.y, {10, 30, 50}));

  const Batch ahead = first_windows(timeseries_dataset_from_array(ops::arange(6), Tensor({20, 30, 40, 50}, {4}), 2));
  EXPECT_TRUE(has_values(ahead.x, {0, 1, 1, 2, 2, 3, 3, 4}));
  EXPECT_TRUE(has_values(ahead.y, {20, 30, 40, 50}));

  const Dataset single = timeseries_dataset_from_array(ops::reshape(t, {6, 2}), {}, 2, {.batch_size = std::nullopt});
  EXPECT_EQ(single.size(), 5);
  EXPECT_TRUE(same_bits(first_windows(single.skip(4)).x, Tensor({8, 9, 10, 11}, {1, 2, 2})));
  EXPECT_TRUE(first_windows(single).y.is_none());
  EXPECT_EQ(timeseries_dataset_from_array(ops::arange(130), {}, 3).size(), 1);
  EXPECT_EQ(timeseries_dataset_from_array(ops::arange(130), {}, 2).size(), 2);
}

TEST(Timeseries, CutsTheMaskWithTheSeries) {
  const Tensor series = Tensor({5, 0, 7}, {3, 1}).with_mask(Tensor({true, false, true}, {3}));
  const Tensor windows = first_windows(timeseries_dataset_from_array(series, {}, 2)).x;
  EXPECT_TRUE(same_bits(windows.mask(), Tensor({true, false, false, true}, {2, 2})));
}

TEST(Timeseries, ShufflesWholeWindowsInEachPass) {
  const Tensor t = ops::arange(50);
  const Dataset windows = timeseries_dataset_from_array(t, t, 2, {.shuffle = true, .seed = 1});
  const Batch batch = first_windows(windows);
  EXPECT_TRUE(same_bits(batch.x, ops::stack({batch.y, batch.y.leaf() + 1}, 1)));
  EXPECT_TRUE(std::ranges::is_permutation(batch.y.leaf().to_vector(), ops::arange(49).to_vector()));
  EXPECT_TRUE(same_bits(first_windows(windows).y, batch.y));
  EXPECT_FALSE(same_bits(first_windows(windows, 1).y, batch.y));
}

// sin(a + 2 w) = 2 cos(w) sin(a + w) - sin(a).
TEST(Timeseries, TeachesAModelTheRecurrenceOfASine) {
  const Tensor series = ops::sin(ops::cast(ops::arange(200), DType::Float32));
  Sequential model{Input({2}), layers::Dense(1, {.use_bias = false, .kernel_initializer = "zeros"})};
  model.compile({.optimizer = optimizers::SGD(0.5), .loss = "mse"});
  model.fit(timeseries_dataset_from_array(series, series[Slice{2, 200}], 2, {.batch_size = 22}),
            {.epochs = 10, .verbose = 0});
  EXPECT_TRUE(has_values(model.get_weights()[0], {-1, 2 * std::cos(1.0)}));
}

TEST(Timeseries, RefusesBadArguments) {
  const Tensor t = ops::arange(10);
  const std::vector<std::pair<data::TimeseriesOptions, std::string>> cases{
      {{.sequence_stride = 0}, "sequence_stride must be positive"},
      {{.sampling_rate = -1}, "sampling_rate must be positive"},
      {{.sampling_rate = 5}, "no window of 3 steps"},
      {{.sampling_rate = std::numeric_limits<int64_t>::max()}, "no window"},
      {{.batch_size = 0}, "batch_size"},
      {{.start_index = -1}, "got -1 and 10"},
      {{.start_index = 4, .end_index = 4}, "got 4 and 4"},
      {{.start_index = 5}, "the targets have 5 rows"},
      {{.end_index = 11}, "<= 10"},
  };
  for (const auto& bad : cases) {
    EXPECT_TRUE(throws_with([&] { timeseries_dataset_from_array(t, ops::arange(5), 3, bad.first); }, {bad.second}));
  }
  EXPECT_TRUE(throws_with([&] { timeseries_dataset_from_array(t, {}, 0); }, {"sequence_length"}));
  EXPECT_TRUE(throws_with([&] { timeseries_dataset_from_array(1, {}, 1); }, {"lone number"}));
  EXPECT_TRUE(throws_with([&] { timeseries_dataset_from_array({}, {}, 1); }, {"have values"}));
}

}  // namespace
}  // namespace cornu::testing
