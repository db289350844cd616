#include <cornu/backends/cpu/routines/routines.h>
#include <cornu/core/distribution/group.h>

namespace cornu::cpu {

void lower_collective(plan::RoutineBuilder& builder) {
  const auto run = [op = builder.node().op(), terms = builder.input_spec(0)](const Tile& tile) {
    distribution::Group& group = *distribution::current_group();
    if (op == ir::Op::SumEnd) {
      group.finish();
    } else {
      group.start_sum(tile.operands[0], tile.operands[2], terms.shape.numel(), terms.dtype);
    }
  };
  builder.call(make_routine(describe_node(builder), run), 1, 0, all_by_rows(builder));
}

}  // namespace cornu::cpu
