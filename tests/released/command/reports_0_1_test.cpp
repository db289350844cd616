// The keys that --report has in version 0.1. Later versions may add to them, and must keep these with their types.

#include "tests/tools/cli/command.h"

#include <sstream>

namespace cornu::testing {
namespace {

/// Keys are JSON pointers with spaces between them.
struct ReleasedKeys {
  std::string numbers = {};
  std::string texts = {};
};

class Reports01 : public Command {
 protected:
  static void expect_keys(const nlohmann::json& report, const ReleasedKeys& keys) {
    const nlohmann::json flat = report.flatten();
    std::istringstream numbers(keys.numbers);
    for (std::string key; numbers >> key;) EXPECT_TRUE(flat.contains(key) && flat[key].is_number()) << key;
    std::istringstream texts(keys.texts);
    for (std::string key; texts >> key;) EXPECT_TRUE(flat.contains(key) && flat[key].is_string()) << key;
  }

  /// Checks the keys that every benchmark has, and then its own and those of its first result.
  void expect_bench(const std::string& arguments, const ReleasedKeys& own, const ReleasedKeys& result = {}) const {
    SCOPED_TRACE(arguments);
    const Outcome outcome =
        run("bench " + arguments + " --batch-size 1 --samples 1 --runs 1 --mode graph --backend cpu --report r.json");
    ASSERT_EQ(outcome.status, 0) << outcome.err;
    const nlohmann::json report = nlohmann::json::parse(file_content(file("r.json")));
    const nlohmann::json& first = report.at("results").at(0);
    expect_keys(report, {.numbers = "/threads /warmup_batches"});
    expect_keys(first, {.numbers = "/batch_size /runs /batches", .texts = "/step /backend /mode"});
    for (const char* figure : {"samples_per_second", "batch_seconds", "run_seconds"}) {
      expect_keys(first.at(figure), {.numbers = "/mean /median /min /max"});
    }
    expect_keys(report, own);
    expect_keys(first, result);
  }
};

TEST_F(Reports01, OfFitEvaluateAndPredict) {
  const std::string xy = " line.keras --x x.npy --y y.npy --metrics mae";
  expect_keys(
      report("fit" + xy + " --validation-split 0.5"),
      {.numbers = "/history/loss/0 /history/mae/0 /history/val_loss/0 /history/val_mae/0 /epoch_seconds/0 /steps",
       .texts = "/mode /backend"});
  expect_keys(report("evaluate" + xy), {.numbers = "/results/loss /results/mae", .texts = "/mode /backend"});
  expect_keys(report("predict line.keras --x x.npy --output p.npy"),
              {.numbers = "/samples", .texts = "/mode /backend"});
}

TEST_F(Reports01, OfBenchmarks) {
  expect_bench("layer Dense units=2 --input-shape 3", {.texts = "/layer /arguments/0 /inputs"});
  expect_bench("model line.keras", {.texts = "/model /inputs"});
  expect_bench("loop --features 4",
               {.numbers = "/features /comparisons/0/layers_over_ops /comparisons/0/layers_over_fit",
                .texts = "/comparisons/0/backend /comparisons/0/mode"},
               {.numbers = "/final_loss /plan/loops /plan/library_calls /plan/stages /plan/arena_bytes"});
  expect_bench("layer --all --warmup-batches 0",
               {.numbers = "/limits/cpu/flops_per_second /limits/cpu/bytes_per_second"},
               {.numbers = "/flops /bytes /share_of_limit", .texts = "/layer /arguments/0 /inputs /bound"});
}

}  // namespace
}  // namespace cornu::testing
