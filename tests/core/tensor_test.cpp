#include <cornu/core/ops/ops.h>
#include <cornu/core/tree.h>

#include "tests/support/support.h"

#include <array>
#include <cmath>

namespace cornu::testing {
namespace {

TEST(Tensor, CopiesUnlessAskedToBorrow) {
  std::vector<float> values{1, 2, 3, 4};
  const Tensor copied(values, {2, 2});
  const Tensor borrowed = Tensor::borrow(values.data(), {2, 2});
  values[0] = 9;
  EXPECT_TRUE(has_values(copied, {1, 2, 3, 4}));
  EXPECT_EQ(borrowed.data<float>().data(), values.data());
}

TEST(Tensor, TakesItsTypeFromItsValues) {
  const std::array<uint8_t, 2> bytes{1, 255};
  EXPECT_EQ(Tensor(std::span(bytes), {2}).dtype(), DType::UInt8);
  EXPECT_EQ(Tensor({true, false}, {2}).dtype(), DType::Bool);
  EXPECT_EQ(Tensor({1.0, 2.0}, {2}).dtype(), DType::Float64);
  EXPECT_EQ(Tensor(3).dtype(), DType::Int32);
  EXPECT_EQ(Tensor(int64_t{1} << 40U).item<int64_t>(), int64_t{1} << 40U);
  EXPECT_EQ(Tensor(0.1).dtype(), DType::Float32);
  EXPECT_EQ(literal_as(0.1, DType::Float64).item(), 0.1);
}

TEST(Tensor, ConvertsOnTheWayOut) {
  const Tensor x({-1.9F, 300.0F, NAN}, {3});
  EXPECT_EQ(x.to_vector<int32_t>(), (std::vector<int32_t>{-1, 300, 0}));
  EXPECT_EQ(x.to_vector<uint8_t>(), (std::vector<uint8_t>{0, 255, 0}));
}

TEST(Tensor, RefusesWhatDoesNotFit) {
  const Tensor x({1.0F, 2.0F}, {2});
  EXPECT_TRUE(throws_with([] { Tensor({1.0F, 2.0F}, {3}); }, {"(3,)", "got 2"}));
  EXPECT_TRUE(throws_with([] { Tensor({1.0F}, {kUnknown}); }, {"unknown"}));
  EXPECT_TRUE(throws_with([] { Shape({int64_t{1} << 40U, int64_t{1} << 40U}).numel(); }, {"too many"}));
  EXPECT_TRUE(throws_with([] { literal_as(300, DType::UInt8); }, {"300", "uint8"}));
  EXPECT_TRUE(throws_with([] { Tensor().shape(); }, {"undefined"}));
  EXPECT_TRUE(throws_with([] { Buffer::allocate(size_t{1} << 62U); }, {"out of memory", "4611686018427387904"}));
  EXPECT_TRUE(throws_with([&] { x.item(); }, {"one value", "(2,)"}));
  EXPECT_TRUE(throws_with([&] { x.data<double>(); }, {"float32", "float64"}));
}

TEST(Tensor, CompanionsRideOnTheHandleOnly) {
  const Tensor x({1.0F, 2.0F}, {2});
  const Tensor masked = x.with_mask(Tensor({true, false}, {2})).with_logits(x, LogitsOf::Sigmoid);
  EXPECT_TRUE(has_values(masked.mask(), {1, 0}));
  EXPECT_TRUE(masked.logits(LogitsOf::Sigmoid).defined());
  EXPECT_FALSE(masked.logits(LogitsOf::Softmax).defined());
  EXPECT_FALSE(x.mask().defined());
  EXPECT_FALSE((masked + 1).mask().defined());
}

TEST(Shape, BroadcastsWithUnknownDimensions) {
  EXPECT_EQ(broadcast_shapes({kUnknown, 1, 3}, {4, 1}), Shape({kUnknown, 4, 3}));
  EXPECT_EQ(broadcast_shapes({kUnknown, kUnknown}, {5, 1}), Shape({5, kUnknown}));
  EXPECT_EQ(broadcast_shapes({0, 1}, {1, 2}), Shape({0, 2}));
  EXPECT_TRUE(throws_with([] { broadcast_shapes({2, 3}, {4}); }, {"(2, 3)", "(4,)"}));
}

TEST(Tree, FlattensDictsBySortedKey) {
  const TensorTree tree{{"b", {Tensor(2), Tensor(3)}}, {"a", Tensor(1)}};
  EXPECT_TRUE(has_values(ops::stack(tree.flatten()), {1, 2, 3}));
  EXPECT_EQ(tree.unflatten(Tensors{4, 5, 6})["b"][1].leaf().item(), 6);
  EXPECT_EQ(to_string(specs_of(tree)), "{a: int32(), b: [int32(), int32()]}");
  EXPECT_TRUE(throws_with([&] { tree["c"]; }, {"\"c\"", "a, b"}));
  EXPECT_TRUE(throws_with([&] { tree.leaf(); }, {"single value", "dict"}));
  EXPECT_TRUE(throws_with([] { TensorTree{{"a", Tensor(1)}, {"a", Tensor(2)}}; }, {"twice"}));
}

}  // namespace
}  // namespace cornu::testing
