#include <cornu/core/format.h>
#include <cornu/core/ops/ops.h>

#include "tests/support/gradient_check.h"

namespace cornu::testing {
namespace {

TEST(CpuProduct, IsRightAtEveryNarrowWidth) {
  const auto both_ways = [](std::span<const Tensor> x) {
    const Tensor y = ops::matmul(x[0], x[1]);
    return Tensors{y, ops::matmul(ops::transpose(x[0]), y)};
  };
  for (const DType dtype : {DType::Float32, DType::Float64}) {
    for (int64_t n = 1; n <= 33; ++n) {
      // Each number of rows that a strip can have, and the last product is too large to count as small.
      for (const auto& [m, k] : {std::pair{1, 7}, {6, 4}, {11, 3}, {4, 13}, {70, 31}}) {
        const Tensors inputs{random_tensor({m, k}, 1, -1, 1, dtype), random_tensor({k, n}, 2, -1, 1, dtype)};
        EXPECT_TRUE(results_agree(run_in({"cpu", Mode::Graph}, both_ways, inputs),
                                  run_in({"reference", Mode::Eager}, both_ways, inputs), 1e-5))
            << strformat("{}x{} by {}x{} in {}", m, k, k, n, to_string(dtype));
      }
    }
  }
}

}  // namespace
}  // namespace cornu::testing
