#include <cornu/core/format.h>
#include <cornu/core/options.h>
#include <cornu/trainer/data/timeseries.h>

#include <algorithm>

namespace cornu::data {
namespace {

constexpr std::string_view kWindowing = "timeseries_dataset_from_array";

/// The row at which each window starts.
Tensor window_starts(int64_t rows, const ArrayTree& targets, int64_t length, const TimeseriesOptions& options) {
  check_argument(kWindowing, "sequence_length", length, rules::kPositive);
  check_argument(kWindowing, "sequence_stride", options.sequence_stride, rules::kPositive);
  check_argument(kWindowing, "sampling_rate", options.sampling_rate, rules::kPositive);
  check_argument(kWindowing, "batch_size", write_config(options.batch_size), rules::kPositive);
  const int64_t first = options.start_index;
  const int64_t end = options.end_index.value_or(rows);
  if (first < 0 || first >= end || end > rows) {
    fail("{}: expected 0 <= start_index < end_index <= {}, the rows of the data, got {} and {}", kWindowing, rows,
         first, end);
  }
  if (length - 1 > (end - first - 1) / options.sampling_rate) {
    fail("{}: no window of {} steps at a sampling_rate of {} fits in {} rows", kWindowing, length,
         options.sampling_rate, end - first);
  }
  int64_t last = end - 1 - ((length - 1) * options.sampling_rate);
  targets.for_each([&](const Array& target) { last = std::min(last, target.rows() - 1); });
  if (last < first)
    fail("{}: the targets have {} rows, so none for the first window, at row {}", kWindowing, last + 1, first);

  Ints starts(static_cast<size_t>(((last - first) / options.sequence_stride) + 1));
  for (int64_t window = 0; int64_t& start : starts) start = first + (window++ * options.sequence_stride);
  return {starts, {std::ssize(starts)}};
}

}  // namespace

Dataset timeseries_dataset_from_array(const Tensor& data, const TensorTree& targets, int64_t sequence_length,
                                      const TimeseriesOptions& options) {
  const Array series(data);
  const ArrayTree labels = targets.map([](const Tensor& tensor) { return Array(tensor); });
  Dataset starts = Dataset::from_tensors(window_starts(series.rows(), labels, sequence_length, options));
  if (options.shuffle) starts = starts.shuffle({.seed = options.seed});
  if (options.batch_size) starts = starts.batch(*options.batch_size);
  return starts.map([series, labels, sequence_length, rate = options.sampling_rate](const Batch& batch) {
    const std::span chosen = batch.x.leaf().data<int64_t>();
    Ints rows;
    for (const int64_t start : chosen) {
      for (int64_t step = 0; step < sequence_length; ++step) rows.push_back(start + (step * rate));
    }
    const auto in_windows = [&](const Tensor& steps) {
      Ints sizes{std::ssize(chosen), sequence_length};
      sizes.insert(sizes.end(), steps.shape().begin() + 1, steps.shape().end());
      return Tensor::adopt(steps.buffer(), {sizes, steps.dtype()});
    };
    const Tensor steps = series.gather(rows);
    return Batch{steps.mask().defined() ? in_windows(steps).with_mask(in_windows(steps.mask())) : in_windows(steps),
                 labels.map([&](const Array& target) { return target.gather(chosen); })};
  });
}

}  // namespace cornu::data
