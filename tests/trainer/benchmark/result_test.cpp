#include <cornu/trainer/benchmark/result.h>

#include "tests/support/support.h"

#include <limits>

namespace cornu::testing {
namespace {

/// Batches of 10 that take 0.5 and 0.25 s in one run, and 1 and 0.25 s in another.
BenchmarkResult two_runs() {
  BenchmarkResult result(10);
  result.add_run({3, 3.5, 3.75});
  result.add_run({8, 9, 9.25});
  return result;
}

TEST(BenchmarkResult, TextHasTheFiguresWorkedOutOnPaper) {
  EXPECT_EQ(two_runs().text(),
            "Runs: 2, with 4 batches of 10 in all\n"
            "Throughput: 20.00 samples/s (min 10.00, max 40.00)\n"
            "Batch latency: 500.0000 ms (min 250.0000, max 1000.0000)\n"
            "Total time: 1000.00 ms (min 750.00, max 1250.00)\n");
  EXPECT_EQ(benchmark_table({{"a", two_runs()}, {"bcd", two_runs()}}),
            "      samples/s         min         max   ms/batch       min       max     ms/run       min       max\n"
            "a          20.0        10.0        40.0   500.0000  250.0000 1000.0000    1000.00    750.00   1250.00\n"
            "bcd        20.0        10.0        40.0   500.0000  250.0000 1000.0000    1000.00    750.00   1250.00\n");
}

TEST(BenchmarkResult, JsonHasTheSameFigures) {
  EXPECT_EQ(two_runs().json(),
            R"({"batch_size": 10, "runs": 2, "batches": 4, )"
            R"("samples_per_second": {"mean": 20.0, "median": 26.666666666666668, "min": 10.0, "max": 40.0}, )"
            R"("batch_seconds": {"mean": 0.5, "median": 0.375, "min": 0.25, "max": 1.0}, )"
            R"("run_seconds": {"mean": 1.0, "median": 1.0, "min": 0.75, "max": 1.25}})");
}

TEST(BenchmarkResult, ABatchTooShortForTheClockHasNoThroughputInJson) {
  BenchmarkResult result(4);
  result.add_run({0, 0, 1, 3});
  EXPECT_EQ(to_string(result.to_config()["samples_per_second"]),
            R"({"mean": 4.0, "median": 4.0, "min": 2.0, "max": null})");
}

TEST(BenchmarkResult, RefusesWhatNoClockGives) {
  BenchmarkResult result(1);
  EXPECT_TRUE(throws_with([] { BenchmarkResult(0); }, {"batch_size must be positive"}));
  EXPECT_TRUE(throws_with([&] { result.add_run({1}); }, {"after each batch, got 1"}));
  EXPECT_TRUE(throws_with([&] { result.add_run({1, 3, 2}); }, {"got 2 after 3"}));
  EXPECT_TRUE(throws_with([&] { result.add_run({1, std::numeric_limits<double>::quiet_NaN()}); }, {"finite"}));
  EXPECT_TRUE(throws_with([&] { result.latency(); }, {"no run yet"}));
}

}  // namespace
}  // namespace cornu::testing
