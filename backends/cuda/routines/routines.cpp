#include <cornu/backends/cuda/code/nest.h>
#include <cornu/backends/cuda/routines/routines.h>
#include <cornu/core/format.h>

#include <algorithm>

namespace cornu::cuda {

std::unique_ptr<plan::Routine> lower_nest(const kernel::LoopNest& nest) {
  return std::make_unique<Routine>(kernel::summary_of(nest), scratch_bytes(nest), [&nest](Site& site) {
    for (Piece& piece : generate(nest, site.operands, site.scratch, site.specialised)) {
      site.work.emplace_back(std::move(piece));
    }
  });
}

void lower_routine(Gpu& gpu, plan::RoutineBuilder& builder) {
  switch (builder.node().op()) {
    case ir::Op::MatMul: lower_product(builder); break;
    case ir::Op::Conv:
    case ir::Op::ConvInputGrad:
    case ir::Op::ConvKernelGrad: lower_convolution(gpu, builder); break;
    case ir::Op::Patches:
    case ir::Op::Fold:
    case ir::Op::MaxPool:
    case ir::Op::Unpool:
    case ir::Op::PoolSelect: lower_window(builder); break;
    case ir::Op::ArgMax:
    case ir::Op::ArgMin: lower_extreme(builder); break;
    case ir::Op::ArgSort: lower_sort(builder); break;
    case ir::Op::Gather: lower_gather(builder); break;
    case ir::Op::ScatterAdd: lower_scatter(builder); break;
    case ir::Op::Check: lower_check(builder); break;
    case ir::Op::SumStart:
    case ir::Op::SumEnd: lower_collective(builder); break;
    default: fail<BackendError>("the cuda backend has no routine for {}", builder.node().primitive->name);
  }
}

void add_call(plan::RoutineBuilder& builder, Routine::Fill fill, size_t scratch_bytes, std::string_view how) {
  std::vector<plan::Argument> arguments;
  std::vector<Shape> shapes;
  for (size_t i = 0; i < builder.node().inputs.size(); ++i) {
    arguments.push_back({builder.input(i)});
    shapes.push_back(builder.input_spec(i).shape);
  }
  for (size_t i = 0; i < builder.node().outputs.size(); ++i) arguments.push_back({builder.output(i), plan::Use::Write});
  const std::string description = strformat("{} {}{}", builder.node().primitive->name, join(shapes), how);
  builder.call(std::make_unique<Routine>(description, scratch_bytes, std::move(fill)), 1, 0, arguments);
}

int64_t largest_size(const plan::RoutineBuilder& builder) {
  int64_t largest = 0;
  for (size_t i = 0; i < builder.node().inputs.size(); ++i) {
    largest = std::max(largest, builder.input_spec(i).shape.numel());
  }
  for (size_t i = 0; i < builder.node().outputs.size(); ++i) {
    largest = std::max(largest, builder.output_spec(i).shape.numel());
  }
  return largest;
}

}  // namespace cornu::cuda
