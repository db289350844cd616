// Sums across ranks.

#include <cornu/core/primitives/rules.h>

namespace cornu::ir {
namespace {

template <size_t Count>
Specs infer_collective(Operands x, const Attributes& /*none*/) {
  expect_count(x, Count);
  if (size_of(x[0].dtype) < 4) fail("expected numbers of 32 or 64 bits, got {}", x[0]);
  return {x[0], x[1]};
}

}  // namespace

std::vector<Primitive> collective_primitives() {
  return {
      {Op::SumStart, "start_sum_across_ranks", Fusion::Routine, infer_collective<2>},
      {Op::SumEnd, "end_sum_across_ranks", Fusion::Routine, infer_collective<3>},
  };
}

}  // namespace cornu::ir
