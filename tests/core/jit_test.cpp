// Variables, gradients and jit, in every mode.

#include <cornu/core/autodiff.h>
#include <cornu/core/flag.h>
#include <cornu/core/jit.h>
#include <cornu/core/ops/ops.h>
#include <cornu/core/scope.h>

#include "tests/support/support.h"

#include <thread>

namespace cornu::testing {
namespace {

using JitTest = SettingTest;
CORNU_IN_EVERY_SETTING(JitTest);

Tensor pair_of(float a, float b) { return {{a, b}, {2}}; }

TEST_P(JitTest, TracesOnceForEachShapeAndReadsNumbersEachTime) {
  int runs = 0;
  const auto scale = jit([&](const Tensor& x, const Tensor& factor) {
    ++runs;
    return x * factor;
  });
  EXPECT_TRUE(has_values(scale(pair_of(1, 2), 2.0), {2, 4}));
  EXPECT_TRUE(has_values(scale(pair_of(1, 2), 3.0), {3, 6}));
  EXPECT_TRUE(has_values(scale(Tensor({1.0F}, {1}), 4.0), {4}));
  EXPECT_EQ(runs, GetParam().mode == Mode::Eager ? 3 : 2);
}

TEST_P(JitTest, ANumberLeavesWithAFixedType) {
  const Tensor two = jit([] { return Tensor(2); })();
  EXPECT_EQ((two * Tensor::scalar(200, DType::UInt8)).item<int64_t>(), 400);
}

TEST_P(JitTest, PassesTreesTuplesAndMasks) {
  const auto swap = jit([](const TensorTree& x) { return std::pair(x["b"].leaf(), Tensors{x["a"], x["a"] + 1}); });
  const auto [b, rest] =
      swap(TensorTree{{"a", pair_of(1, 2)}, {"b", pair_of(3, 4).with_mask(Tensor({true, false}, {2}))}});
  EXPECT_TRUE(has_values(b, {3, 4}));
  EXPECT_TRUE(has_values(b.mask(), {1, 0}));
  EXPECT_TRUE(has_values(rest.at(0), {1, 2}));
  EXPECT_TRUE(has_values(rest.at(1), {2, 3}));
}

TEST_P(JitTest, VariablesChangeInPlaceAndReadsAreSnapshots) {
  const Variable a(pair_of(1, 2));
  const Variable b(pair_of(10, 20));
  const std::byte* address = a.mutable_buffer().data();
  const Tensor before = a.value();
  const auto step = jit([&] {
    Tensor old = a.value();
    a.assign(b + 1);
    b.assign(old);
    return old;
  });
  const Tensor first = step();
  step();
  EXPECT_TRUE(has_values(a, {2, 3}));
  EXPECT_TRUE(has_values(b, {11, 21}));
  EXPECT_TRUE(has_values(first, {1, 2}));
  EXPECT_TRUE(has_values(before, {1, 2}));
  EXPECT_EQ(a.mutable_buffer().data(), address);
  EXPECT_TRUE(throws_with([&] { a.assign(Tensor(1.0)); }, {"(2,)", "()"}));
}

TEST_P(JitTest, AFailedCheckWritesNothing) {
  // Large enough to be updated in place by several threads, and written before the check is reached.
  const Variable weights(ops::zeros({300, 1000}));
  const auto step = jit([&](const Tensor& x) {
    weights.assign_add(1);
    ops::check(x >= 0, x, "got {}");
  });
  step(ops::ones({50000}));
  EXPECT_TRUE(throws_with([&] { step(49990.0 - ops::arange(50000.0)); }, {"got -1"}));
  EXPECT_TRUE(same_bits(weights, ops::ones({300, 1000})));
  step(ops::ones({50000}));
  EXPECT_TRUE(same_bits(weights, ops::full({300, 1000}, 2.0)));
}

TEST_P(JitTest, AFlagIsNeverHiddenByACachedProgram) {
  const Flag doubled(false);
  const auto step = jit([&](const Tensor& x) { return doubled.get() ? x * 2 : x; });
  const int64_t before = programs_compiled();
  for (const bool value : {false, true, false, true}) {
    doubled.set(value);
    EXPECT_EQ(step(3.0).item(), value ? 6 : 3);
  }
  EXPECT_EQ(programs_compiled() - before, GetParam().mode == Mode::Eager ? 0 : 2);
}

TEST_P(JitTest, GradientsNestAndPassThroughJittedCalls) {
  const auto cube = jit([](const Tensor& x) { return x * x * x; });
  const auto derivatives = jit([&](const Tensor& x) {
    const auto slope = [&] { return value_and_grad([&] { return cube(x); }, {x}).gradients[0]; };
    const auto [first, second] = value_and_grad(slope, {x});
    return std::tuple(first, second[0]);
  });
  const auto [first, second] = derivatives(2.0);
  EXPECT_EQ(first.item(), 12);
  EXPECT_EQ(second.item(), 12);
  EXPECT_EQ(std::get<1>(derivatives(5.0)).item(), 30);
}

TEST_P(JitTest, GradientsReachAVariableThroughReadsAfterAWrite) {
  const Variable w(Tensor(3.0));
  const Variable unused(pair_of(1, 1));
  const auto step = jit([&] {
    const auto loss = [&] {
      const Tensor early = w * 10;
      w.assign(w * 2);
      return early + (w * w);
    };
    return value_and_grad(loss, {w, unused}).gradients;
  });
  const Tensors gradients = step();
  EXPECT_EQ(gradients[0].item(), 10 + (2 * 6));
  EXPECT_TRUE(has_values(gradients[1], {0, 0}));
  EXPECT_EQ(w.value().item(), 6);
}

TEST_P(JitTest, AVariableMadeWhileTracingIsInitialisedOnce) {
  Variable count;
  const auto step = jit([&] {
    if (!count.defined()) {
      const OutsideTrace outside;
      count = Variable(ops::full({}, 5.0) * 2);
    }
    count.assign_add(1);
  });
  step();
  step();
  EXPECT_EQ(count.value().item(), 12);
}

TEST_P(JitTest, SeveralThreadsRunOneProgram) {
  const Tensor weights = random_tensor({200, 200}, 1);
  const auto apply = jit([&](const Tensor& x) { return ops::tanh(ops::matmul(x, weights)); });
  const Tensor x = random_tensor({100, 200}, 2);
  const Tensor expected = apply(x);
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (int i = 0; i < 4; ++i) {
    threads.emplace_back([&] {
      for (int repeat = 0; repeat < 5; ++repeat) EXPECT_TRUE(same_bits(apply(x), expected));
    });
  }
}

TEST(Jit, ReadingATracedValueNamesTheLayerAndSuggestsEagerMode) {
  const auto peek = [](const Tensor& x) {
    const NameScope scope("head");
    return x.item() > 0 ? x : -x;
  };
  EXPECT_EQ(jit(peek, {Mode::Eager})(-2.0).item(), 2);
  EXPECT_TRUE(throws_with([&] { jit(peek, {Mode::Graph})(-2.0); }, {"\"head\"", "eager mode"}));
  EXPECT_FALSE(is_tracing());
}

TEST(Jit, ATracedTensorIsUselessAfterItsTrace) {
  Tensor leaked;
  jit([&](const Tensor& x) { leaked = x + 1; }, {Mode::Graph})(1.0);
  EXPECT_TRUE(throws_with([&] { ops::exp(leaked); }, {"outside the trace"}));
  EXPECT_TRUE(throws_with([&] { jit([&] { return leaked * 2; }, {Mode::Graph})(); }, {"another trace"}));
}

TEST(Jit, WarnsOnceWhenItKeepsCompiling) {
  const CapturedLog log;
  const auto total = jit([](const Tensor& x) { return ops::sum(x); }, {Mode::Graph});
  for (int64_t size = 1; size <= 40; ++size) EXPECT_EQ(total(ops::ones({size})).item<int64_t>(), size);
  ASSERT_EQ(log.warnings.size(), 1);
  EXPECT_NE(log.warnings[0].find("more than 32 times"), std::string::npos);
}

TEST(ValueAndGrad, RefusesWhatHasNoGradient) {
  const Tensor x = pair_of(1, 2);
  const Tensor whole({1, 2}, {2});
  EXPECT_TRUE(throws_with([&] { value_and_grad([&] { return x * x; }, {x}); }, {"one float", "(2,)"}));
  EXPECT_TRUE(throws_with([&] { value_and_grad([&] { return ops::sum(x); }, {whole}); }, {"int32"}));
  EXPECT_TRUE(throws_with([&] { value_and_grad([&] { return ops::sum(x); }, Variables()); }, {"built"}));
}

TEST(Program, RunsStepsOverShuffledRows) {
  const Variable total(Tensor(0.0));
  const Program program(Mode::Graph, TensorSpec{{2}}, [&](const TensorTree& x) -> TensorTree {
    total.assign((total * 10) + ops::sum(x));
    return x * 2;
  });
  const Tensors data{Tensor({0.0F, 1.0F, 2.0F, 3.0F, 4.0F}, {5})};
  const Ints order{9, 4, 0, 2, 1};
  const std::vector<Buffer> outputs{Buffer::allocate(4 * sizeof(float))};
  program.run(data, {.steps = 2, .first_row = 1, .order = order, .append_outputs = true}, outputs);
  EXPECT_TRUE(has_values(Tensor(outputs[0].as<float>(), {4}), {8, 0, 4, 2}));
  EXPECT_EQ(total.value().item(), 43);

  EXPECT_TRUE(throws_with([&] { program.run(data, {.order = order}, outputs); }, {"row 9"}));
  EXPECT_TRUE(throws_with([&] { program.run(data, {.steps = 3}, outputs); }, {"don't fit in 5 rows"}));
  EXPECT_TRUE(throws_with([&] { program(data[0]); }, {"float32(2,)", "float32(5,)"}));
  EXPECT_EQ(total.value().item(), 43);
}

TEST(Program, RefusesToUseVariablesWhileAnotherIsTraced) {
  const Variable count(Tensor(0.0));
  const Program bump(Mode::Graph, {}, [&](const TensorTree&) {
    count.assign_add(1);
    return TensorTree();
  });
  for (const Mode mode : {Mode::Eager, Mode::Graph}) {
    EXPECT_TRUE(throws_with([&] { jit([&] { bump({}); }, {mode})(); }, {"can't run inside"}));
  }
  EXPECT_EQ(count.value().item(), 0);
}

TEST(Transaction, HoldsWritesBackUntilTheOutermostCommits) {
  const Variable v(Tensor(1.0));
  {
    const Transaction outer;
    Transaction inner;
    v.assign(2.0);
    inner.commit();
    EXPECT_EQ(v.value().item(), 2);
  }
  EXPECT_EQ(v.value().item(), 1);
}

}  // namespace
}  // namespace cornu::testing
