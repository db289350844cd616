// Sizes that are tiled and split between threads, with remainders.

#include <cornu/core/ops/ops.h>

#include "tests/support/gradient_check.h"

#include <algorithm>

namespace cornu::testing {
namespace {

using Operands = std::span<const Tensor>;

struct LargeCase {
  const char* name;
  std::vector<Shape> shapes;
  Tensor (*function)(Operands x);
  /// With so many elements, some lie within a step of any kink.
  bool smooth = true;
  /// The length of the longest sum inside a product, here a kernel's gradient. Products accumulate in float32, where
  /// n terms of either sign and of size 1 leave an error below n times the epsilon.
  int terms = 0;
};

std::ostream& operator<<(std::ostream& stream, const LargeCase& row) { return stream << row.name; }

/// Integers spread over [0, count).
Tensor scattered(const Shape& shape, int64_t count) {
  return ops::reshape(ops::mod(ops::arange(shape.numel()) * 7919, count), shape);
}

std::vector<LargeCase> large_cases() {
  using namespace ops;
  const Shape rows{1031, 131};
  const Shape images{9, 29, 31, 13};
  return {
      {"chain",
       {rows, {131}, {1031, 1}},
       [](Operands x) { return ops::tanh(x[0] * x[1] + x[2]) / (square(x[1]) + 1); }},
      {"activations",
       {{300'007}},
       [](Operands x) { return gelu(x[0]) + gelu(x[0], false) + softplus(x[0]) * silu(x[0]); }},
      {"functions",
       {{200'003}},
       [](Operands x) { return power(ops::exp(ops::sin(x[0])), ops::cos(x[0])) + ops::log(ops::expm1(x[0] + 2)); }},
      {"kinks",
       {rows, rows},
       [](Operands x) { return where(x[0] > x[1], relu(x[0]), clip(ops::abs(x[1]), 0.25, 0.75)) + ops::floor(x[0]); },
       false},
      {"mean_of_all", {{1'000'003}}, [](Operands x) { return mean(x[0]); }},
      {"mean_of_columns", {rows}, [](Operands x) { return mean(x[0], 0); }},
      {"variance_of_outer_axes", {images}, [](Operands x) { return var(x[0], {0, 2}); }},
      {"extremes", {rows}, [](Operands x) { return max(x[0], 0) * min(x[0], 1, true) + argmax(x[0], 0); }, false},
      {"logsumexp", {rows}, [](Operands x) { return logsumexp(x[0], 1); }},
      {"sort", {rows}, [](Operands x) { return sort(x[0])[{Slice{}, Slice{0, 5}}] + top_k(x[0], 5).values; }, false},
      {"views",
       {images},
       [](Operands x) { return flip(transpose(x[0], {3, 1, 0, 2}), 1)[{Slice{1, {}, 2}, kEllipsis, Slice{2}}] * 2; }},
      {"placements", {rows}, [](Operands x) { return pad(concatenate({x[0], tril(x[0])}, 1), {{1, 2}}, "reflect"); }},
      {"take", {rows}, [](Operands x) { return take(x[0], scattered({37, 41}, 1031), 0); }},
      {"dense", {{7, 149, 131}, {131, 67}, {67}}, [](Operands x) { return matmul(x[0], x[1]) + x[2]; }, true, 7 * 149},
      {"einsum", {{5, 97, 7, 33}, {5, 89, 7, 33}}, [](Operands x) { return einsum("aecd,abcd->acbe", x[0], x[1]); }},
      {"softmax_of_rows", {rows}, [](Operands x) { return softmax(x[0] * 4); }},
      {"softmax_of_columns", {rows}, [](Operands x) { return softmax(x[0] * 4, 0); }},
      {"sparse_loss",
       {{20'011, 10}},
       [](Operands x) { return sparse_categorical_crossentropy(scattered({20'011}, 10), softmax(x[0])); }},
      {"layer_norm", {rows, {131}, {131}}, [](Operands x) { return layer_normalization(x[0], x[1], x[2]); }},
      {"batch_norm",
       {images, {13}, {13}},
       [](Operands x) { return batch_normalization_training(x[0], -1, x[1], x[2]).y; }},
      {"conv", {images, {3, 3, 13, 5}}, [](Operands x) { return conv(x[0], x[1], {1, 2}, "same"); }, true, 9 * 29 * 16},
      {"max_pool", {images}, [](Operands x) { return max_pool(x[0], 3, 2, "same"); }, false},
      {"average_pool", {images}, [](Operands x) { return average_pool(x[0], 3, 2, "same"); }},
      {"attention",
       {{3, 97, 4, 17}, {3, 101, 2, 17}, {3, 101, 2, 9}},
       [](Operands x) { return dot_product_attention(x[0], x[1], x[2], {}, scattered({3, 1, 1, 101}, 5), {}, true); }},
  };
}

class LargeOp : public ::testing::TestWithParam<LargeCase> {
 protected:
  static Tensors inputs() {
    Tensors tensors;
    for (const Shape& shape : GetParam().shapes) tensors.push_back(random_tensor(shape, 11 + tensors.size()));
    return tensors;
  }

  Tensors (*function_)(Operands) = [](Operands x) { return Tensors{GetParam().function(x)}; };
};

/// Those that finite differences can check.
class LargeSmoothOp : public LargeOp {};

std::vector<LargeCase> smooth_large_cases() {
  std::vector<LargeCase> cases = large_cases();
  std::erase_if(cases, [](const LargeCase& row) { return !row.smooth; });
  return cases;
}

TEST_P(LargeOp, AgreesOnTheBackend) {
  const double tolerance = std::max(1e-5, GetParam().terms * 0x1p-23);
  EXPECT_TRUE(agrees_with_reference(function_, inputs(), {.tolerance = tolerance, .threads = {1, 3}}));
}

TEST_P(LargeSmoothOp, HasTwoDerivativesThatMatchDifferencesOnTheBackend) {
  EXPECT_TRUE(matches_differences(function_, inputs(), {.setting = {tested_backend(), Mode::Jit}}));
}

INSTANTIATE_TEST_SUITE_P(Table, LargeOp, ::testing::ValuesIn(large_cases()), ::testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(Table, LargeSmoothOp, ::testing::ValuesIn(smooth_large_cases()),
                         ::testing::PrintToStringParamName());

}  // namespace
}  // namespace cornu::testing
