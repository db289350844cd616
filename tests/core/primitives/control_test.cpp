// Scan and cond, as users call them.

#include <cornu/core/autodiff.h>
#include <cornu/core/ops/control.h>
#include <cornu/core/primitives/build.h>

#include "tests/support/gradient_check.h"

#include <functional>

namespace cornu::testing {
namespace {

using Inputs = std::span<const Tensor>;
using ops::ScanResult;
using prim::add;
using prim::mul;

Tensor number(double value) { return Tensor::scalar(value, DType::Float32); }
Tensor squash(const Tensor& x) { return ir::apply(ir::Op::Tanh, {x}); }
Tensor is_positive(const Tensor& x) { return ir::apply(ir::Op::Less, {prim::scalar(0, x), x}); }

class Control : public SettingTest {
 protected:
  static Tensors run(FlatFunction function, const Tensors& inputs) { return run_in(GetParam(), function, inputs); }
  static ::testing::AssertionResult has_derivatives(FlatFunction function, const Tensors& inputs) {
    return matches_differences(function, inputs, {.setting = GetParam()});
  }

  const Tensor digits_ = Tensor({1.0F, 2.0F, 3.0F}, {3});
};

TEST_P(Control, ScanHandsTheCarryOnInEitherDirection) {
  for (const bool reverse : {false, true}) {
    const auto horner = [&](Inputs in) {
      const auto body = [&](const TensorTree& carry, const TensorTree& x) {
        return ScanResult{add(mul(carry, in[1]), x), carry};
      };
      const ScanResult result = ops::scan(body, number(0), in[0], {.reverse = reverse});
      return Tensors{result.carry, result.ys};
    };
    const Tensors out = run(horner, {digits_, number(10)});
    EXPECT_EQ(out[0].item(), reverse ? 321 : 123);
    EXPECT_TRUE(has_values(out[1], reverse ? std::vector{32.0, 3.0, 0.0} : std::vector{0.0, 1.0, 12.0}));
  }
}

TEST_P(Control, ScanTakesALengthAndCarriesThatTradePlaces) {
  const auto fibonacci = [](Inputs in) {
    const auto body = [](const TensorTree& carry, const TensorTree&) {
      return ScanResult{{{"a", carry["b"]}, {"b", add(carry["a"], carry["b"])}, {"c", carry["d"]}, {"d", carry["c"]}}};
    };
    const TensorTree init{{"a", in[0]}, {"b", in[1]}, {"c", in[0]}, {"d", in[1]}};
    return ops::scan(body, init, {}, {.length = 9}).carry.flatten();
  };
  const Tensors out = run(fibonacci, {Tensor::scalar(0, DType::Int64), Tensor::scalar(1, DType::Int64)});
  for (size_t k = 0; const int64_t expected : {34, 55, 1, 0}) EXPECT_EQ(out[k++].item<int64_t>(), expected);
}

TEST_P(Control, ScanOfNoStepsReturnsItsCarryAndEmptyOutputs) {
  const auto nothing = [](Inputs in) {
    const auto body = [](const TensorTree& carry, const TensorTree& x) { return ScanResult{mul(carry, x), x}; };
    const ScanResult result = ops::scan(body, in[0], in[1]);
    return Tensors{result.carry, result.ys};
  };
  const Tensors inputs{digits_, random_tensor({0, 3}, 1)};
  EXPECT_TRUE(results_agree(run(nothing, inputs), inputs, 0));
  EXPECT_TRUE(has_derivatives(nothing, inputs));
}

TEST_P(Control, RecurrenceHasDerivativesForCarryRowsAndCaptures) {
  for (const bool reverse : {false, true}) {
    const auto recurrent = [&](Inputs in) {
      const Tensor captured = squash(in[3]);
      const auto body = [&](const TensorTree& carry, const TensorTree& x) {
        const Tensor h = squash(add(prim::matmul(carry[0], in[2]), prim::matmul(x, captured)));
        const Tensor steps = add(carry[1], prim::scalar(1, carry[1]));
        return ScanResult{{h, steps}, {mul(h, prim::cast(steps, h.dtype())), x}};
      };
      const ScanResult result = ops::scan(body, {in[0], Tensor::scalar(0, DType::Int32)}, in[1], {.reverse = reverse});
      return TensorTree{result.carry, result.ys}.flatten();
    };
    EXPECT_TRUE(has_derivatives(recurrent, {random_tensor({2, 3}, 1), random_tensor({4, 2, 2}, 2),
                                            random_tensor({3, 3}, 3), random_tensor({2, 3}, 4)}));
  }
}

TEST_P(Control, GradientReachesACarryOnlyThroughOthers) {
  // The first carry's influence takes two steps to reach the third, which alone is returned.
  const auto relay = [](Inputs in) {
    const auto body = [](const TensorTree& c, const TensorTree&) { return ScanResult{{c[0], mul(c[0], c[0]), c[1]}}; };
    const Tensor zero = prim::scalar(0, in[0]);
    return Tensors{ops::scan(body, {in[0], zero, zero}, {}, {.length = 3}).carry[2]};
  };
  EXPECT_EQ(run(relay, {number(3)})[0].item(), 9);
  EXPECT_TRUE(has_derivatives(relay, {number(3)}));
}

TEST_P(Control, ScansAndCondsNest) {
  // Over all elements, the positive ones multiply the total and the others add the captured value to it.
  const auto nested = [](Inputs in) {
    const auto element = [&](const TensorTree& total, const TensorTree& x) {
      return ScanResult{ops::cond(is_positive(x), [&] { return mul(total, x); }, [&] { return add(total, in[1]); })};
    };
    const auto row = [&](const TensorTree& total, const TensorTree& xs) {
      const TensorTree next = ops::scan(element, total, xs).carry;
      return ScanResult{next, next};
    };
    return ops::cond(
               is_positive(in[1]), [&] { return ops::scan(row, in[1], in[0]).ys; },
               [&] { return prim::broadcast(in[1], {2}); })
        .flatten();
  };
  const Tensor xs({2.0F, -1.0F, 3.0F, -1.0F, 0.5F, 4.0F}, {2, 3});
  EXPECT_TRUE(has_values(run(nested, {xs, number(0.5)})[0], {4.5, 10}));
  EXPECT_TRUE(has_values(run(nested, {xs, number(-2)})[0], {-2, -2}));
  EXPECT_TRUE(has_derivatives(nested, {xs, number(0.5)}));
  EXPECT_TRUE(has_derivatives(nested, {xs, number(-2)}));
}

TEST_P(Control, CondKeepsTheOtherBranchOutOfValuesAndGradients) {
  const auto guarded = [](Inputs in) {
    const auto root = [&] { return TensorTree{ir::apply(ir::Op::Sqrt, {in[0]}), in[1]}; };
    const auto product = [&] { return TensorTree{mul(in[0], in[1]), in[0]}; };
    return ops::cond(is_positive(in[0]), root, product).flatten();
  };
  EXPECT_TRUE(results_agree(run(guarded, {number(4), number(3)}), {number(2), number(3)}, 1e-6));
  EXPECT_TRUE(results_agree(run(guarded, {number(-4), number(3)}), {number(-12), number(-4)}, 1e-6));
  for (const double x : {4.0, -4.0}) EXPECT_TRUE(has_derivatives(guarded, {number(x), number(3)}));
}

TEST_P(Control, WhatTheLossDoesNotUseSendsNoGradient) {
  // The root's slope at 0 is infinite, so even a gradient of zero would come out of it as NaN.
  const auto root = [](const Tensor& x) { return ir::apply(ir::Op::Sqrt, {x}); };
  const std::vector<std::function<Tensor(const Tensor&)>> triples{
      [&](const Tensor& x) -> Tensor {  // A carry that only keeps a statistic.
        const auto body = [&](const TensorTree& c, const TensorTree&) {
          return ScanResult{{add(c[0], x), add(c[1], root(c[0]))}};
        };
        return ops::scan(body, {number(0), root(x)}, {}, {.length = 3}).carry[0];
      },
      [&](const Tensor& x) -> Tensor {  // Operands that are only compared, or only returned.
        const Tensor limit = root(x);
        const auto body = [&](const TensorTree& c, const TensorTree& row) {
          return ScanResult{prim::select(is_positive(limit), c, add(c, x)), row};
        };
        return ops::scan(body, number(0), prim::broadcast(root(x), {3})).carry;
      },
      [&](const Tensor& x) -> Tensor {  // A carry that the first step overwrites.
        const auto body = [&](const TensorTree&, const TensorTree&) { return ScanResult{mul(x, number(3))}; };
        return ops::scan(body, root(x), {}, {.length = 2}).carry;
      },
      [&](const Tensor& x) -> Tensor {  // A branch's other result, inside a loop.
        const Tensor aside = root(x);
        const auto body = [&](const TensorTree& c, const TensorTree&) {
          const auto both = [&] { return TensorTree{add(c, x), aside}; };
          return ScanResult{ops::cond(is_positive(x), both, both)[0]};
        };
        return ops::scan(body, number(0), {}, {.length = 3}).carry;
      },
      [&](const Tensor& x) -> Tensor {  // The same outside one.
        const Tensor aside = root(x);
        const auto both = [&] { return TensorTree{mul(x, number(3)), aside}; };
        return ops::cond(is_positive(x), both, both)[0];
      },
  };
  for (size_t i = 0; i < triples.size(); ++i) {
    const auto slope = [&](Inputs in) { return value_and_grad([&] { return triples[i](in[0]); }, {in[0]}).gradients; };
    EXPECT_EQ(run(slope, {number(0)})[0].item(), 3) << "function " << i;
  }
}

TEST_P(Control, OnlyTypedValuesCrossABoundary) {
  const auto crossing = [](Inputs in) {
    const Tensor marked = in[0].with_mask(is_positive(in[0])).with_logits(in[0], LogitsOf::Sigmoid);
    const auto expect_plain = [](const TensorTree& tree, const char* where) {
      tree.for_each([&](const Tensor& x) {
        EXPECT_FALSE(x.is_literal() || x.mask().defined() || x.logits(LogitsOf::Sigmoid).defined()) << where;
      });
    };
    const auto both = [&] { return TensorTree{marked, Tensor(0.1)}; };
    const auto body = [&](const TensorTree& carry, const TensorTree&) {
      expect_plain(carry, "into a step");
      return ScanResult{both()};
    };
    for (const int64_t length : {0, 2}) expect_plain(ops::scan(body, both(), {}, {length}).carry, "out of a scan");
    expect_plain(ops::cond(is_positive(number(1)), both, both), "out of a cond");
    return Tensors{};
  };
  run(crossing, {digits_});
}

TEST_P(Control, ScanReadsAndWritesVariables) {
  const Variable total(number(100));
  const Variable scale(number(2));
  const auto accumulate = [&](Inputs in) {
    const auto body = [&](const TensorTree&, const TensorTree& x) {
      const Tensor before = total;
      total.assign_add(mul(x, scale));
      return ScanResult{{}, before};
    };
    total.assign_add(number(1));
    const Tensor ys = ops::scan(body, {}, in[0]).ys;
    return Tensors{ys, total};
  };
  const Tensors out = run(accumulate, {digits_});
  EXPECT_TRUE(has_values(out[0], {101, 103, 107}));
  EXPECT_EQ(out[1].item(), 113);
  EXPECT_EQ(total.value().item(), 113);
  run(accumulate, {random_tensor({0}, 1)});
  EXPECT_EQ(total.value().item(), 114);
}

TEST_P(Control, OnlyTheChosenBranchWrites) {
  const Variable gains(number(0));
  const Variable losses(number(0));
  const auto tally = [&](Inputs in) {
    const auto into = [&](const Variable& sum) {
      sum.assign_add(in[0]);
      return TensorTree();
    };
    ops::cond(is_positive(in[0]), [&] { return into(gains); }, [&] { return into(losses); });
    return Tensors{};
  };
  for (const double x : {3.0, -5.0, 4.0}) run(tally, {number(x)});
  EXPECT_EQ(gains.value().item(), 7);
  EXPECT_EQ(losses.value().item(), -5);
}

TEST_P(Control, GradientsReachVariablesReadInside) {
  const Variable w(number(2));
  const Variable growing(number(1));
  const auto gradients = [&](Inputs in) {
    const auto body = [&](const TensorTree& carry, const TensorTree& x) {
      growing.assign_add(number(1));
      return ScanResult{add(mul(carry, w), mul(x, growing))};
    };
    const auto loss = [&] { return ops::scan(body, number(0), in[0]).carry.leaf(); };
    return value_and_grad(loss, {w, growing}).gradients;
  };
  // The loss is 1 g1 w^2 + 2 g2 w + 3 g3, where g is 2, 3 and 4, and each read of g passes its gradient on.
  EXPECT_TRUE(results_agree(run(gradients, {digits_}), {number(14), number(11)}, 1e-6));
  EXPECT_EQ(growing.value().item(), 4);
}

TEST_P(Control, ChecksInsideRunWhenAndOnlyWhenReached) {
  const auto checked = [](Inputs in) {
    const auto body = [](const TensorTree&, const TensorTree& x) {
      prim::check(is_positive(x), x, "row {} is not positive");
      return ScanResult{};
    };
    const auto loop = [&] { return ops::scan(body, {}, in[0], {.reverse = true}).carry; };
    ops::cond(is_positive(in[1]), loop, [] { return TensorTree(); });
    return Tensors{};
  };
  const Tensor bad({-1.0F, -2.0F, 3.0F}, {3});
  EXPECT_NO_THROW(run(checked, {digits_, number(1)}));
  EXPECT_NO_THROW(run(checked, {bad, number(-1)}));
  EXPECT_TRUE(throws_with([&] { run(checked, {bad, number(1)}); }, {"row -2 is not positive"}));
}

TEST_P(Control, MisuseIsNamed) {
  const auto refused = [&](FunctionRef<void(const Tensor&)> use, const std::vector<std::string>& parts) {
    const auto function = [&](Inputs in) {
      use(in[0]);
      return Tensors{};
    };
    return throws_with([&] { run(function, {digits_}); }, parts);
  };
  const auto keep = [](const TensorTree& carry, const TensorTree&) { return ScanResult{carry}; };
  const auto shrink = [](const TensorTree&, const TensorTree& x) { return ScanResult{x}; };
  const auto none = [] { return TensorTree(); };
  EXPECT_TRUE(refused([&](const Tensor& x) { ops::scan(shrink, x, x); }, {"scan", "carry", "(3,)"}));
  EXPECT_TRUE(refused([&](const Tensor& x) { ops::scan(keep, x, {}); }, {"scan", "length"}));
  EXPECT_TRUE(refused([&](const Tensor& x) { ops::scan(keep, x, x, {.length = 4}); }, {"scan", "3", "4"}));
  EXPECT_TRUE(refused([&](const Tensor& x) { ops::scan(keep, x, {x, random_tensor({5}, 1)}); }, {"scan", "3", "5"}));
  EXPECT_TRUE(refused([&](const Tensor& x) { ops::cond(is_positive(x), none, none); }, {"cond", "(3,)"}));
}

CORNU_IN_EVERY_SETTING(Control);

}  // namespace
}  // namespace cornu::testing
