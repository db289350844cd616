#include <cornu/core/distribution/group.h>
#include <cornu/core/format.h>
#include <cornu/core/options.h>
#include <cornu/trainer/benchmark/result.h>
#include <cornu/trainer/saving/json.h>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace cornu {
namespace {

constexpr double kMilliseconds = 1000;

Spread spread_of(std::vector<double> values) {
  if (values.empty()) fail<StateError>("this BenchmarkResult has no run yet");
  std::ranges::sort(values);
  const size_t count = values.size();
  return {.mean = std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(count),
          .median = std::midpoint(values[(count - 1) / 2], values[count / 2]),
          .min = values.front(),
          .max = values.back()};
}

Config spread_config(const Spread& spread) {
  const auto finite = [](double value) { return std::isfinite(value) ? Config(value) : Config(); };
  return Config::dict({{"mean", finite(spread.mean)},
                       {"median", finite(spread.median)},
                       {"min", finite(spread.min)},
                       {"max", finite(spread.max)}});
}

/// The pattern, filled with the mean, the minimum and the maximum.
std::string spread_text(std::string_view pattern, const Spread& spread, double scale = 1) {
  return strformat(pattern, spread.mean * scale, spread.min * scale, spread.max * scale);
}

}  // namespace

BenchmarkResult::BenchmarkResult(int64_t batch_size)
    : batch_size_(checked("BenchmarkResult", "batch_size", batch_size, rules::kPositive)) {}

void BenchmarkResult::add_run(const std::vector<double>& readings) {
  if (readings.size() < 2) fail("a run needs a reading at its start and after each batch, got {}", readings.size());
  for (size_t i = 1; i < readings.size(); ++i) {
    if (!std::isfinite(readings[i] - readings[i - 1]) || readings[i] < readings[i - 1]) {
      fail("a clock's readings must be finite and never fall, got {} after {}", readings[i], readings[i - 1]);
    }
  }
  for (size_t i = 1; i < readings.size(); ++i) batch_seconds_.push_back(readings[i] - readings[i - 1]);
  run_seconds_.push_back(readings.back() - readings.front());
  gathered_.clear();
}

void BenchmarkResult::gather() {
  distribution::Group* group = distribution::current_group();
  if (group == nullptr) return;
  gathered_.clear();
  std::vector<Spread> all{throughput(), latency(), total_time()};
  const double share = static_cast<double>(group->share().count(batch_size_)) / static_cast<double>(batch_size_);
  group->agree("the end of a benchmark", {{"batch sizes", std::to_string(batch_size_)}});
  for (double Spread::* statistic : {&Spread::mean, &Spread::median, &Spread::min, &Spread::max}) {
    const std::vector<double> rates = group->gather(std::vector{all[0].*statistic * share});
    all[0].*statistic = std::accumulate(rates.begin(), rates.end(), 0.0);
    for (Spread& time : std::span(all).subspan(1))
      time.*statistic = std::ranges::max(group->gather({&(time.*statistic), 1}));
  }
  gathered_ = std::move(all);
}

Spread BenchmarkResult::throughput() const {
  if (!gathered_.empty()) return gathered_[0];
  const Spread seconds = latency();
  const auto samples = static_cast<double>(batch_size_);
  return {.mean = samples / seconds.mean,
          .median = samples / seconds.median,
          .min = samples / seconds.max,
          .max = samples / seconds.min};
}

Spread BenchmarkResult::latency() const { return gathered_.empty() ? spread_of(batch_seconds_) : gathered_[1]; }
Spread BenchmarkResult::total_time() const { return gathered_.empty() ? spread_of(run_seconds_) : gathered_[2]; }

std::string BenchmarkResult::text() const {
  return strformat("Runs: {}, with {} batches of {} in all\n", runs(), batches(), batch_size_) +
         spread_text("Throughput: {:.2f} samples/s (min {:.2f}, max {:.2f})\n", throughput()) +
         spread_text("Batch latency: {:.4f} ms (min {:.4f}, max {:.4f})\n", latency(), kMilliseconds) +
         spread_text("Total time: {:.2f} ms (min {:.2f}, max {:.2f})\n", total_time(), kMilliseconds);
}

Config BenchmarkResult::to_config() const {
  return Config::dict({{"batch_size", batch_size_},
                       {"runs", runs()},
                       {"batches", batches()},
                       {"samples_per_second", spread_config(throughput())},
                       {"batch_seconds", spread_config(latency())},
                       {"run_seconds", spread_config(total_time())}});
}

std::string BenchmarkResult::json() const { return saving::to_json(to_config()); }

std::string benchmark_table(const std::vector<std::pair<std::string, BenchmarkResult>>& results) {
  size_t width = 0;
  for (const auto& [name, result] : results) width = std::max(width, name.size());
  std::string table = strformat("{:{}} {:>11} {:>11} {:>11} {:>10} {:>9} {:>9} {:>10} {:>9} {:>9}\n", "", width,
                                "samples/s", "min", "max", "ms/batch", "min", "max", "ms/run", "min", "max");
  for (const auto& [name, result] : results) {
    table += strformat("{:{}}", name, width) + spread_text(" {:11.1f} {:11.1f} {:11.1f}", result.throughput()) +
             spread_text(" {:10.4f} {:9.4f} {:9.4f}", result.latency(), kMilliseconds) +
             spread_text(" {:10.2f} {:9.2f} {:9.2f}\n", result.total_time(), kMilliseconds);
  }
  return table;
}

}  // namespace cornu
