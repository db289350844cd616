// Runs every primitive through the tables of examples and samples.

#include "tests/core/primitives/cases.h"
#include "tests/support/gradient_check.h"

#include <algorithm>
#include <cmath>

namespace cornu::testing {
namespace {

using ir::Op;

class Primitive : public ::testing::TestWithParam<Op> {
 protected:
  /// Whether the primitive under test gives each example's results in each of its types.
  static void expect_examples(const std::string& backend) {
    for (const Example& example : examples()) {
      if (example.op != GetParam()) continue;
      for (const DType dtype : example.dtypes.empty() ? dtypes_of(example.op) : example.dtypes) {
        const ir::Attributes attributes = retyped(example.op, example.attributes, dtype);
        const auto call = [&](std::span<const Tensor> x) { return apply(ir::primitive(example.op), x, attributes); };
        Tensors operands;
        Tensors results;
        for (const Given& operand : example.operands) operands.push_back(operand.as(dtype));
        for (const Given& result : example.results) results.push_back(result.as(dtype));
        for (const Mode mode : {Mode::Eager, Mode::Graph, Mode::Jit}) {
          const Setting setting{backend, mode};
          EXPECT_TRUE(results_agree(run_in(setting, call, operands), results, 5e-7))
              << setting << ": " << describe_call(example.op, operands, attributes);
        }
      }
    }
  }

  using SampleCheck = FunctionRef<::testing::AssertionResult(const Sample&, FlatFunction, const Tensors&)>;

  /// Checks each sample of the primitive under test in each of the types.
  static void expect_samples(const std::vector<DType>& dtypes, SampleCheck check) {
    for (const Sample& sample : samples()) {
      if (sample.op != GetParam()) continue;
      for (const DType dtype : dtypes) {
        const ir::Attributes attributes = retyped(sample.op, sample.attributes, dtype);
        const auto call = [&](std::span<const Tensor> x) { return apply(ir::primitive(sample.op), x, attributes); };
        const Tensors operands = sample.draw(dtype);
        EXPECT_TRUE(check(sample, call, operands)) << describe_call(sample.op, operands, attributes);
      }
    }
  }
};

double tolerance_of(const Sample& sample) {
  return 1e-5 * std::max(1.0, std::sqrt(static_cast<double>(sample.terms)) / 2);
}

TEST_P(Primitive, IsInBothTables) {
  EXPECT_EQ(ir::primitive(GetParam()).op, GetParam());
  EXPECT_GT(std::ranges::count(examples(), GetParam(), &Example::op), 0);
  EXPECT_GT(std::ranges::count(samples(), GetParam(), &Sample::op), 0);
}

TEST_P(Primitive, GivesWorkedValuesOnTheReference) { expect_examples("reference"); }

TEST_P(Primitive, GivesWorkedValuesOnTheBackend) { expect_examples(tested_backend()); }

TEST_P(Primitive, AgreesWithReferenceOnTheBackend) {
  expect_samples(dtypes_of(GetParam()), [](const Sample& sample, FlatFunction call, const Tensors& operands) {
    // Nothing small is shared between threads.
    const std::vector<int> threads = sample.is_large() ? std::vector{1, 2, 5} : std::vector{2};
    return agrees_with_reference(call, operands, {.tolerance = tolerance_of(sample), .threads = threads});
  });
}

/// The primitives with a gradient that differences can check. That of StopGradient and Tie is wrong on purpose.
class Differentiable : public Primitive {};

TEST_P(Differentiable, HasFirstAndSecondDerivatives) {
  expect_samples({DType::Float64}, [](const Sample& sample, FlatFunction call, const Tensors& operands) {
    // Among very many values some lie at a kink, and a cast to float32 rounds the step away.
    const auto* result = std::get_if<ir::attr::Result>(&sample.attributes);
    const bool rounds = sample.op == Op::Cast && result->spec.dtype == DType::Float32;
    return sample.is_large() || rounds ? ::testing::AssertionSuccess() : matches_differences(call, operands);
  });
}

/// The primitives that a backend may decline.
class Decomposable : public Primitive {};

TEST_P(Decomposable, EqualsItsDecomposition) {
  expect_samples({DType::Float64}, [](const Sample& sample, FlatFunction call, const Tensors& operands) {
    const ScopedSetting setting({"reference", Mode::Eager});
    const ir::Attributes attributes = retyped(sample.op, sample.attributes, DType::Float64);
    return results_agree(ir::primitive(sample.op).decompose(operands, attributes), call(operands),
                         tolerance_of(sample));
  });
}

std::vector<Op> ops_where(bool (*wanted)(Op)) {
  std::vector<Op> ops = all_ops();
  std::erase_if(ops, [wanted](Op op) { return !wanted(op); });
  return ops;
}

bool is_differentiable(Op op) { return is_floating(dtypes_of(op).back()) && op != Op::StopGradient && op != Op::Tie; }
bool is_decomposable(Op op) { return ir::primitive(op).decompose != nullptr; }

INSTANTIATE_TEST_SUITE_P(All, Primitive, ::testing::ValuesIn(all_ops()), op_label);
INSTANTIATE_TEST_SUITE_P(All, Differentiable, ::testing::ValuesIn(ops_where(is_differentiable)), op_label);
INSTANTIATE_TEST_SUITE_P(All, Decomposable, ::testing::ValuesIn(ops_where(is_decomposable)), op_label);

TEST(PrimitiveTable, HasARecordForEachOp) { EXPECT_EQ(ir::primitives().size(), static_cast<size_t>(Op::Composite)); }

}  // namespace
}  // namespace cornu::testing
