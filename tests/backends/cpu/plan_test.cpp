// What the CPU backend makes of a graph. Most results are tested with the primitives and the random graphs.

#include <cornu/core/autodiff.h>
#include <cornu/core/jit.h>
#include <cornu/core/ops/ops.h>

#include "tests/support/gradient_check.h"

#include <sys/wait.h>
#include <unistd.h>

#include <cfenv>
#include <filesystem>
#include <limits>
#include <thread>

namespace cornu::testing {
namespace {

using PlanTest = SettingTest;
INSTANTIATE_TEST_SUITE_P(Compiled, PlanTest, ::testing::Values(Setting{"cpu", Mode::Graph}, Setting{"cpu", Mode::Jit}),
                         ::testing::PrintToStringParamName());

template <class F, class... Args>
ProgramStats stats_for(F function, const Args&... args) {
  return jit(function).program(args...)->stats();
}

TEST_P(PlanTest, AnElementwiseChainIsOneKernelAndNeedsNoMemory) {
  const auto chain = [](const Tensor& x, const Tensor& bias) {
    const Tensor y = ops::reshape(ops::tanh((x * 2) + bias), {-1});
    return ops::where(y > 0, ops::exp(y), ops::cast(ops::cast(y * 9, DType::Int32), DType::Float32)) / 3;
  };
  const ProgramStats stats = stats_for(chain, ops::ones({1000, 300}), ops::ones({300}));
  EXPECT_EQ(stats.kernels, 1);
  EXPECT_EQ(stats.loops, 1);
  EXPECT_EQ(stats.library_calls, 0);
  EXPECT_LT(stats.arena_bytes, 1000 * 300);
  EXPECT_EQ(stats.machine_code, GetParam().mode == Mode::Jit);
}

TEST_P(PlanTest, ViewsAndReductionsJoinTheirNeighbours) {
  const auto moments = [](const Tensor& x) {
    const Tensor y = ops::flip(ops::transpose(x), 0)[Slice{1}] + 1;
    return std::pair(ops::sum(y, 1), ops::max(y * y, 1));
  };
  EXPECT_EQ(stats_for(moments, ops::ones({64, 500})).loops, 1);
}

TEST_P(PlanTest, SoftmaxIsOneKernel) {
  const ProgramStats stats = stats_for([](const Tensor& x) { return ops::softmax(x); }, ops::ones({4000, 500}));
  EXPECT_EQ(stats.kernels, 1);
  EXPECT_EQ(stats.stages, 1);
}

TEST_P(PlanTest, LayersRunForwardAndBackwardOnOneSliceOfTheBatch) {
  constexpr int64_t kRows = 40000;
  const Variable w(random_tensor({64, 64}, 1));
  const auto gradient = [&](const Tensor& x) {
    return value_and_grad([&] { return ops::sum(ops::tanh(ops::matmul(ops::relu(ops::matmul(x, w)), w))); }, {w})
        .gradients;
  };
  const ProgramStats stats = stats_for(gradient, ops::ones({kRows, 64}));
  EXPECT_LE(stats.stages, 3);
  EXPECT_LT(stats.arena_bytes, kRows * 64 * 4) << "no activation is ever whole";
}

TEST_P(PlanTest, DepthReusesMemory) {
  const auto arena = [](int depth) {
    const auto layers = [depth](Tensor x) {
      for (int i = 0; i < depth; ++i) x = ops::tanh(x - ops::mean(x, 0));
      return x;
    };
    return stats_for(layers, ops::ones({2000, 100})).arena_bytes;
  };
  EXPECT_LT(arena(40), arena(4) * 2);
}

TEST_P(PlanTest, StateIsUpdatedWithoutACopy) {
  const Variable state(ops::ones({1000, 1000}));
  const ProgramStats stats = stats_for([&] { state.assign((state * 0.9) + 1); });
  EXPECT_EQ(stats.loops, 1);
  EXPECT_LT(stats.arena_bytes, 1000 * 1000);
}

/// Products with rows enough for many tiles, and a sum over all of them.
Tensor long_sum(const Tensor& x, const Tensor& w) {
  return ops::matmul(ops::transpose(x), ops::tanh(ops::matmul(x, w)));
}

TEST_P(PlanTest, SumsHaveTheSameBitsWhicheverThreadRunsALot) {
  const ScopedSetting setting({"cpu", GetParam().mode, 5});
  const Tensor x = random_tensor({100003, 48}, 1);
  const Tensor w = random_tensor({48, 40}, 2, -0.1, 0.1);
  const auto sum = jit([](const Tensor& a, const Tensor& b) { return long_sum(a, b); });
  ASSERT_NE(sum.program(x, w)->explain().find("lots"), std::string::npos);
  const Tensor first = sum(x, w);
  // While one caller has the workers, the other runs every lot by itself.
  const auto repeat = [&] {
    for (int turn = 0; turn < 10; ++turn) EXPECT_TRUE(same_bits(sum(x, w), first));
  };
  const std::jthread other(repeat);
  repeat();
}

TEST(CpuPlan, SumsOverLotsAreRight) {
  const auto sum = [](std::span<const Tensor> x) { return Tensors{long_sum(x[0], x[1]) / 1000, ops::max(x[0], 0)}; };
  const Tensors inputs{random_tensor({30011, 48}, 1), random_tensor({48, 40}, 2, -0.1, 0.1)};
  EXPECT_TRUE(agrees_with_reference(sum, inputs, {.gradients = false, .threads = {2, 5}}));
}

TEST_P(PlanTest, OfSeveralBadIndicesTheFirstIsReported) {
  const ScopedSetting setting({"cpu", GetParam().mode, 5});
  std::vector<int32_t> indices(400000, 1);
  for (size_t i = 150000; i < indices.size(); i += 5000) indices[i] = static_cast<int32_t>(i);
  const Tensor table = random_tensor({8, 64}, 1);
  const auto look_up = jit([&](const Tensor& rows) { return ops::sum(ops::tanh(ops::take(table, rows, 0)), 1); });
  const Tensor rows(indices, {std::ssize(indices)});
  for (int turn = 0; turn < 10; ++turn) EXPECT_TRUE(throws_with([&] { look_up(rows); }, {"150000"}));
}

TEST_P(PlanTest, InALargeModelEachUpdateFollowsItsGradient) {
  const Variables weights{Variable::zeros({{4096, 4096}}), Variable::zeros({{4096, 4096}})};
  const auto step = jit([&](const Tensor& x, const Tensor& y) {
    weights[0].assign_sub(ops::matmul(ops::transpose(x), y) * 0.5);
    weights[1].assign_sub(ops::matmul(ops::transpose(y), x) * 0.5);
  });
  const std::string plan = step.program(ops::ones({32, 4096}), ops::ones({32, 4096}))->explain();
  EXPECT_LT(plan.find("loop 16777216"), plan.rfind("matmul")) << plan;
}

TEST(CpuPlan, ProductsThatFetchAheadAreRight) {
  // The last input only makes the data outgrow any cache.
  const auto layers = [](std::span<const Tensor> x) {
    Tensor y = x[0];
    for (const Tensor& w : x.subspan(1, 3)) y = ops::tanh(ops::matmul(ops::matmul(y, w), ops::transpose(w)));
    return Tensors{y, x[4][0]};
  };
  for (const int64_t rows : {32, 45}) {
    const Tensors inputs{random_tensor({rows, 200}, 1), random_tensor({200, 256}, 2, -0.1, 0.1),
                         random_tensor({200, 136}, 3, -0.1, 0.1), random_tensor({200, 77}, 4, -0.1, 0.1),
                         ops::zeros({1 << 24})};
    EXPECT_TRUE(agrees_with_reference(layers, inputs, {.gradients = false, .threads = {1, 2}})) << rows;
  }
}

TEST(CpuPlan, ALargeVariableIsCopiedWholeByAnyNumberOfThreads) {
  const Variable variable(ops::zeros({100003}));
  for (const int count : {1, 3, 7}) {
    const ScopedSetting setting({"cpu", Mode::Eager, count});
    const Tensor values = random_tensor({100003}, count);
    variable.assign(values);
    EXPECT_TRUE(same_bits(variable.value(), values)) << count;
  }
}

/// A recurrent cell over the first axis of `x[0]`, with a kernel and a bias. It gives the last state and all states.
Tensors recur(std::span<const Tensor> x, bool centres) {
  const auto cell = [&](const TensorTree& carry, const TensorTree& input) {
    const Tensor& state = carry.leaf();
    const Tensor next =
        ops::tanh(input.leaf() + ops::matmul(centres ? state - ops::mean(state, 0) : state, x[1]) + x[2]);
    return ops::ScanResult{next, next};
  };
  const auto [last, all] = ops::scan(cell, ops::zeros_like(x[0][0]), x[0]);
  return {last.leaf(), all.leaf()};
}

Tensors recurrent_inputs() {
  return {random_tensor({9, 70, 192}, 1), random_tensor({192, 192}, 2, -0.05, 0.05), random_tensor({192}, 3)};
}

TEST_P(PlanTest, SamplesGoThroughAScanAndItsGradientWithNoBarrier) {
  const auto loops_without_barrier = [](bool centres) {
    const auto gradients = jit([centres](const Tensors& inputs) {
      return weighted_gradients([&](std::span<const Tensor> x) { return recur(x, centres); }, inputs);
    });
    const std::string plan = gradients.program(recurrent_inputs())->explain();
    int count = 0;
    for (size_t at = plan.find("no barrier"); at != std::string::npos; at = plan.find("no barrier", at + 1)) ++count;
    return count;
  };
  EXPECT_EQ(loops_without_barrier(false), 2);
  EXPECT_EQ(loops_without_barrier(true), 0) << "the mean mixes the samples";
}

TEST(CpuPlan, ScansOnSeveralThreadsAreRight) {
  for (const bool centres : {false, true}) {
    const auto function = [&](std::span<const Tensor> x) { return recur(x, centres); };
    EXPECT_TRUE(agrees_with_reference(function, recurrent_inputs(), {.tolerance = 1e-4, .threads = {1, 2, 5}}))
        << centres;
  }
}

TEST(CpuPlan, BatchNormalizationKeepsNoArrayButItsInput) {
  const auto normalize = [](std::span<const Tensor> x) {
    const Tensor y = ops::batch_normalization_training(x[0], -1, x[1], x[2], 1e-3).y;
    return Tensors{ops::sum(ops::general_relu(y, 0, 1), 1)};
  };
  const Tensors inputs{random_tensor({30000, 24}, 1, 2, 5), random_tensor({24}, 2), random_tensor({24}, 3)};
  const auto gradients = [&](std::span<const Tensor> x) { return weighted_gradients(normalize, x); };
  const auto arena_in = [&](Mode mode) {
    const ScopedSetting setting({"cpu", mode, 2});
    return stats_for([&](const Tensors& x) { return gradients(x); }, inputs).arena_bytes;
  };
  // The gradient that has passed the ReLU waits in memory for its sums.
  const auto bytes = static_cast<int64_t>(inputs[0].spec().bytes());
  EXPECT_LT(arena_in(Mode::Jit), 3 * bytes / 2);
  EXPECT_GT(arena_in(Mode::Graph), 2 * bytes);
  EXPECT_TRUE(results_agree(run_in({"cpu", Mode::Jit, 5}, gradients, inputs),
                            run_in({"cpu", Mode::Graph, 5}, gradients, inputs), 1e-5));
}

TEST_P(PlanTest, TheCallersFloatingPointModesSurvive) {
  const Tensor x = random_tensor({100000}, 3);
  const auto third = jit([](const Tensor& v) { return v / 3; });
  const Tensor expected = third(x);
  std::fesetround(FE_UPWARD);
  const Tensor got = third(x);
  const int rounding = std::fegetround();
  std::fesetround(FE_TONEAREST);
  EXPECT_EQ(rounding, FE_UPWARD);
  EXPECT_TRUE(same_bits(got, expected));
  const volatile float smallest = std::numeric_limits<float>::min();
  EXPECT_GT(smallest / 2, 0);
}

TEST_P(PlanTest, AForkedChildStartsItsOwnThreads) {
  const auto total = jit([](const Tensor& x) { return ops::sum(x * x); });
  const Tensor x = ops::ones({1000000});
  ASSERT_EQ(total(x).item(), 1000000);
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    _exit(total(x).item() == 1000000 ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

TEST(MachineCode, IsKeptOnDiskOnlyInJitMode) {
  const ScopedSetting setting({"cpu", Mode::Jit});
  const TemporaryFolder folder;
  const std::string before = cache_directory();
  set_cache_directory(folder.path());
  const auto entries_after = [&](Mode mode) {
    EXPECT_EQ(jit([](const Tensor& x) { return (x * x) + 1; }, {mode})(3.0).item(), 10);
    return std::distance(std::filesystem::directory_iterator(folder.path()), {});
  };
  EXPECT_EQ(entries_after(Mode::Eager), 0);
  EXPECT_EQ(entries_after(Mode::Graph), 0);
  EXPECT_EQ(entries_after(Mode::Jit), 1);
  EXPECT_EQ(entries_after(Mode::Jit), 1);
  set_cache_directory(before);
}

TEST(CpuPlan, SumsDownShortRowsAreRight) {
  const auto statistics = [](std::span<const Tensor> x) {
    const Tensor scaled = x[0] * x[1];
    return Tensors{scaled, ops::sum(scaled, 1), ops::max(scaled, {0, 1}), ops::mean(scaled * scaled, {0, 1})};
  };
  for (const int64_t width : {2, 4, 8, 16, 32, 48, 64}) {
    const Tensors inputs{random_tensor({7, 301, width}, 1, -0.25, 0.25), random_tensor({301, 1}, 2)};
    EXPECT_TRUE(agrees_with_reference(statistics, inputs, {.gradients = false, .threads = {1, 3}})) << width;
  }
}

TEST_P(PlanTest, AVariableThatIsUpdatedInPlaceIsStillReadAsItWas) {
  Variable first(ops::full({20000}, 2.0F));
  Variable second(ops::full({20000}, 3.0F));
  const auto step = jit([&] {
    const Tensor old = first.value();
    const Tensor next = old * 5;
    first.assign(next);
    second.assign((second.value() + next) * old);
    return ops::zeros({});
  });
  step();
  EXPECT_TRUE(same_bits(first.value(), ops::full({20000}, 10.0F)));
  EXPECT_TRUE(same_bits(second.value(), ops::full({20000}, 26.0F)));
}

}  // namespace
}  // namespace cornu::testing
