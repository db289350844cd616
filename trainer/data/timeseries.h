#pragma once

#include <cornu/trainer/data/dataset.h>

namespace cornu::data {

/// Options of `timeseries_dataset_from_array`.
struct TimeseriesOptions {
  int64_t sequence_stride = 1;              ///< From the start of one window to that of the next.
  int64_t sampling_rate = 1;                ///< From one step of a window to the next.
  std::optional<int64_t> batch_size = 128;  ///< With none, each element is one window.
  bool shuffle = false;
  std::optional<int64_t> seed = {};
  int64_t start_index = 0;                ///< The first row that is used.
  std::optional<int64_t> end_index = {};  ///< The row after the last that is used.
};

/// Sliding windows of `sequence_length` rows of `data`, whose first axis is time. They are copied out a batch at a
/// time. Row `i` of `targets`, which may be `{}`, belongs to the window that *starts* at row `i`; windows past the last
/// target are left out.
Dataset timeseries_dataset_from_array(const Tensor& data, const TensorTree& targets, int64_t sequence_length,
                                      const TimeseriesOptions& options = {});

}  // namespace cornu::data
