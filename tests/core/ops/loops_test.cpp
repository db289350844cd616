#include <cornu/core/jit.h>
#include <cornu/core/ops/ops.h>

#include "tests/support/gradient_check.h"

namespace cornu::testing {
namespace {

class Loops : public SettingTest {};
CORNU_IN_EVERY_SETTING(Loops);

TEST_P(Loops, ReadAndWriteBlocksAtPlacesThatTheyCompute) {
  // Each row becomes the sum of itself and the row before it.
  const auto running = [](std::span<const Tensor> x) {
    const auto add_row = [](const Tensor& i, const TensorTree& rows) -> TensorTree {
      return ops::slice_update(rows, {i, 0}, ops::sum(ops::slice(rows, {i - 1, 0}, {2, -1}), 0, true));
    };
    const auto square = [](const TensorTree& row) -> TensorTree { return row * row; };
    return Tensors{ops::fori_loop(1, x[0].dim(0), add_row, x[0]), ops::map(square, x[0])};
  };
  const Tensor x({1.0F, 2.0F, 3.0F, 4.0F, 5.0F, 6.0F}, {3, 2});
  const Tensors results = run_in(GetParam(), running, {x});
  EXPECT_TRUE(has_values(results[0], {1, 2, 4, 6, 9, 12}));
  EXPECT_TRUE(has_values(results[1], {1, 4, 9, 16, 25, 36}));
  EXPECT_TRUE(matches_differences(running, {x}, {.order = 1, .setting = GetParam()}));
  for (const Tensor& result : run_in(GetParam(), running, {ops::zeros({3, 0})}))
    EXPECT_EQ(result.shape(), (Shape{3, 0}));
  EXPECT_TRUE(
      has_values(ops::fori_loop(2, 2, [](const Tensor& i, const TensorTree& /*value*/) { return i; }, Tensor(7)), {7}));
}

}  // namespace
}  // namespace cornu::testing
