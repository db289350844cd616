// How a stage's work is dealt out to threads.

#include <cornu/core/ops/ops.h>
#include <cornu/core/plan/steps.h>

#include "tests/support/gradient_check.h"

#include <algorithm>
#include <numeric>

namespace cornu::testing {
namespace {

/// A stage of calls with these units, each of which is worth a thread.
plan::Stage stage_with(const Ints& units, const std::vector<size_t>& chains, int threads) {
  plan::Stage stage;
  for (const int64_t count : units) {
    stage.calls.push_back({.rows = count, .cost = static_cast<double>(count) * plan::kThreadCost, .units = count});
  }
  plan::cut_into_tiles(stage, chains, {},
                       {threads, size_t{1} << 20U, [](plan::RoutineBuilder&) {},
                        [](const kernel::LoopNest&) { return std::unique_ptr<plan::Routine>(); }});
  return stage;
}

Ints units_by_thread(const plan::Stage& stage) {
  Ints units(stage.parts);
  for (const plan::Call& call : stage.calls) {
    const auto start = [&](int part) { return stage.first_unit(call, stage.first_tile(part * stage.lots_each)); };
    EXPECT_EQ(start(0), 0);
    EXPECT_EQ(start(stage.parts), call.units);
    for (int part = 0; part < stage.parts; ++part) units[part] += start(part + 1) - start(part);
  }
  return units;
}

TEST(Tiles, CallsThatCannotBeCutGoToDifferentThreads) {
  std::vector<size_t> chains(48);
  std::iota(chains.begin(), chains.end(), 0);
  for (const int threads : {2, 3, 16}) {
    EXPECT_EQ(units_by_thread(stage_with(Ints(48, 1), chains, threads)), Ints(threads, 48 / threads));
  }
}

TEST(Tiles, SpareUnitsGoToTheIdlestThread) {
  EXPECT_EQ(units_by_thread(stage_with({3, 5, 1, 7}, {0, 1, 2, 3}, 2)), (Ints{8, 8}));
  EXPECT_EQ(units_by_thread(stage_with({6, 11, 1, 1, 1}, {0, 1, 2, 3, 4}, 5)), Ints(5, 4));
}

TEST(Tiles, CallsOfOneChainAreCutAlike) {
  const plan::Stage stage = stage_with({3, 3, 3}, {7, 2, 7}, 2);
  EXPECT_EQ(stage.first_unit(stage.calls[0], 1), stage.first_unit(stage.calls[2], 1));
  EXPECT_NE(stage.first_unit(stage.calls[0], 1), stage.first_unit(stage.calls[1], 1));
  EXPECT_EQ(stage_with({1, 1, 1}, {4, 4, 4}, 8).parts, 1);
}

TEST(Tiles, ManyBranchesOfFewRowsAreRight) {
  const auto branches = [](std::span<const Tensor> x) {
    Tensors results;
    for (int64_t branch = 0; branch < 9; ++branch) {
      const Tensor rows = x[0][Slice{branch, branch + 1 + (branch % 3)}];
      const Tensor y = ops::tanh(ops::matmul(rows, x[1]));
      results.insert(results.end(), {y, ops::sum(y, 0)});
    }
    return results;
  };
  const Tensors inputs{random_tensor({12, 3000}, 1), random_tensor({3000, 16}, 2, -0.02, 0.02)};
  EXPECT_TRUE(agrees_with_reference(branches, inputs, {.threads = {2, 5}}));
}

}  // namespace
}  // namespace cornu::testing
