#pragma once

#include <cornu/core/config.h>

namespace cornu {

/// The statistics of one figure.
struct Spread {
  double mean = 0;
  double median = 0;
  double min = 0;
  double max = 0;
};

/// The times of batches of one size over repeated runs. Asking for a figure before the first run is an error.
class BenchmarkResult {
 public:
  explicit BenchmarkResult(int64_t batch_size);

  /// Adds a run from a clock's readings in seconds: one at its start, and one at the end of each batch.
  void add_run(const std::vector<double>& readings);

  /// Adds up the results of all ranks of this thread's DataParallel, if it has one: their shares of the throughput are
  /// summed, and each time is the largest.
  void gather();

  int64_t batch_size() const { return batch_size_; }
  int64_t runs() const { return std::ssize(run_seconds_); }
  /// The number of batches in all runs together.
  int64_t batches() const { return std::ssize(batch_seconds_); }

  /// Samples a second: the batch size over each statistic of `latency`. So the mean is all samples over all time.
  Spread throughput() const;
  /// Seconds a batch, over the batches of all runs.
  Spread latency() const;
  /// Seconds a run.
  Spread total_time() const;

  /// The report as lines of text.
  std::string text() const;
  /// The report as a dict: "batch_size", "runs", "batches", and the statistics of "samples_per_second", "batch_seconds"
  /// and "run_seconds". A figure that is not finite is null.
  Config to_config() const;
  /// That dict as JSON.
  std::string json() const;

 private:
  int64_t batch_size_;
  std::vector<double> batch_seconds_;
  std::vector<double> run_seconds_;
  /// Throughput, latency and total time, if they are those of all ranks.
  std::vector<Spread> gathered_;
};

/// Named results side by side, as a text table with a line for each.
std::string benchmark_table(const std::vector<std::pair<std::string, BenchmarkResult>>& results);

}  // namespace cornu
