// What the primitives refuse: operands that don't fit, and failed checks.

#include <cornu/core/primitives/build.h>
#include <cornu/core/variable.h>

#include "tests/core/primitives/cases.h"
#include "tests/support/gradient_check.h"

#include <algorithm>

namespace cornu::testing {
namespace {

using enum ir::Op;
namespace attr = ir::attr;

/// Whether the call is refused with a message that names the primitive.
::testing::AssertionResult is_refused(ir::Op op, const Tensors& operands, const ir::Attributes& attributes) {
  const ScopedSetting setting({"reference", Mode::Eager});
  return throws_with([&] { apply(ir::primitive(op), operands, attributes); }, {std::string(ir::primitive(op).name)})
         << "\n"
         << describe_call(op, operands, attributes);
}

TEST(ShapeRules, RefuseOperandsThatDoNotFit) {
  const Drawn x{{2, 3}};
  const Drawn ints{{2, 3}, 0, 1, DType::Int32};
  const Drawn flags{{2, 3}, 0, 1, DType::Bool};
  const Drawn flag{{}, 0, 1, DType::Bool};
  const attr::Window window{{5}, {2}, {1}, {1}, {0}, {0}};
  const std::vector<Sample> misfits{
      {Iota, {}, attr::Result{{{2, 2}, DType::Int32}}},
      {Exp, {x, x}},
      {Add, {x}},
      {Add, {x, {{2}}}},
      {Add, {x, ints}},
      {Select, {x, x, x}},
      {Select, {flags, x, ints}},
      {Reshape, {x}, attr::Result{{{7}}}},
      {Broadcast, {x}, attr::Result{{{2, 6}}}},
      {Broadcast, {x}, attr::Result{{{3}}}},
      {Transpose, {x}, attr::Axes{{0, 0}}},
      {Transpose, {x}, attr::Axes{{0}}},
      {Reverse, {x}, attr::Axes{{2}}},
      {Slice, {x}, attr::Strided{{0, 1}, {1, 2}, {2, 2}}},
      {Slice, {x}, attr::Strided{{-1, 0}, {1, 1}, {1, 1}}},
      {Slice, {x}, attr::Strided{{0, 0}, {1, 0}, {1, 1}}},
      {Pad, {x}, attr::Strided{{0, 1}, {1, 1}, {2, 3}}},
      {Concat, {x, {{3, 3}}}, attr::Pieces{1, {3, 3}}},
      {Concat, {x, ints}, attr::Pieces{1, {3, 3}}},
      {Split, {x}, attr::Pieces{1, {1, 1}}},
      {Tie, {x, {{3}}}},
      {ReduceSum, {x}, attr::Axes{{2}}},
      {ReduceSum, {x}, attr::Axes{{1, 1}}},
      {ReduceMax, {{{2, 0}}}, attr::Axes{{1}}},
      {ArgMax, {{{2, 0}}}},
      {ArgSort, {{{}}}},
      {Gather, {{{2, 3, 1}}, x}},
      {Gather, {{{3, 3, 1}}, ints}},
      {ScatterAdd, {{{2, 4, 1}}, ints}, attr::Result{{{2, 5, 1}}}},
      {ScatterAdd, {{{2, 3, 1}}, ints}, attr::Result{{{2, 5, 2}}}},
      {MatMul, {x, x}, attr::MatMul{}},
      {MatMul, {x, {{3}}}, attr::MatMul{}},
      {MatMul, {{{2, 1, 1}}, {{3, 1, 1}}}, attr::MatMul{}},
      {Conv, {{{1, 5, 2}}, {{2, 3, 1}}}, window},
      {Conv, {{{1, 6, 2}}, {{2, 2, 1}}}, window},
      {Conv, {{{1, 5, 2}}, {{3, 2, 1}}}, window},
      {Conv, {{{1, 5, 2}}, {{2, 1, 3}}}, attr::Window{{5}, {2}, {1}, {1}, {0}, {0}, 2}},
      {ConvInputGrad, {{{1, 5, 1}}, {{2, 2, 1}}}, window},
      {ConvKernelGrad, {{{1, 5, 2}}, {{2, 4, 1}}}, window},
      {Patches, {{{1, 5, 2}}}, attr::Window{{5}, {2}, {0}, {1}, {0}, {0}}},
      {Fold, {{{1, 4, 3, 1}}}, window},
      {MaxPool, {x}, window},
      {Unpool, {{{1, 4, 1}}, {{1, 4, 1}}}, window},
      {PoolSelect, {{{1, 5, 1}}, ints}, window},
      {Check, {x, x}, attr::Message{"no"}},
      {Check, {flags, {{3}}}, attr::Message{"no"}},
      {Scan, {{{3}}, x}, running_sum({{3}}, 4, false)},
      {Cond, {flags, x, x}, product_or_difference({x.shape})},
      {Cond, {flag, x, ints}, product_or_difference({x.shape})},
  };
  for (const Sample& misfit : misfits) {
    EXPECT_TRUE(is_refused(misfit.op, misfit.draw(DType::Float32), misfit.attributes));
  }
}

TEST(ShapeRules, RefuseTypesThatAPrimitiveDoesNotTake) {
  for (const ir::Op op : all_ops()) {
    if (op == Scan || op == Cond) continue;
    const Sample& sample = *std::ranges::find(samples(), op, &Sample::op);
    for (const DType dtype : dtypes_of(Cast)) {
      if (std::ranges::count(dtypes_of(op), dtype) > 0) continue;
      Sample loose = sample;
      if (op == Threefry) loose.operands.assign(3, {});
      EXPECT_TRUE(is_refused(op, loose.draw(dtype), retyped(op, sample.attributes, dtype)));
    }
  }
}

class FailedCheck : public SettingTest {};

TEST_P(FailedCheck, GivesTheFirstOffendingValue) {
  for (const DType dtype : dtypes_of(Add)) {
    for (const int64_t count : {8, 200003}) {
      Given labels{{count}, std::vector(count, 1.0)};
      labels.values[count / 2] = 77;
      labels.values.back() = 99;
      const auto checked = [](std::span<const Tensor> x) {
        prim::check(ir::apply(Less, {x[0], prim::scalar(10, x[0])}), x[0], "label {} is not in {0..9}");
        return Tensors{};
      };
      EXPECT_TRUE(throws_with([&] { run_in(GetParam(), checked, {labels.as(dtype)}); }, {"label 77 is not in {0..9}"}));
    }
  }
}

TEST_P(FailedCheck, LeavesVariablesAsTheyWere) {
  const Variable before(Tensor::scalar(1, DType::Float32));
  const Variable after(Tensor::scalar(2, DType::Float32));
  const auto step = [&](std::span<const Tensor> x) {
    before.assign_add(x[0]);
    prim::check(ir::apply(Less, {before, prim::scalar(5, x[0])}), before, "{} is too much");
    after.assign_add(x[0]);
    return Tensors{};
  };
  const auto attempt = [&](double x) {
    // A program is all-or-nothing by itself.
    std::optional<Transaction> transaction;
    if (GetParam().mode == Mode::Eager) transaction.emplace();
    run_in(GetParam(), step, {Tensor::scalar(x, DType::Float32)});
    if (transaction) transaction->commit();
  };
  attempt(1);
  EXPECT_TRUE(throws_with([&] { attempt(3.5); }, {"5.5 is too much"}));
  EXPECT_EQ(before.value().item(), 2);
  EXPECT_EQ(after.value().item(), 3);
}

CORNU_IN_EVERY_SETTING(FailedCheck);

}  // namespace
}  // namespace cornu::testing
