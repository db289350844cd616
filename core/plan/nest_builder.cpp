#include <cornu/core/plan/nest_builder.h>

#include <algorithm>
#include <cstring>
#include <utility>

namespace cornu::plan {
namespace {

using kernel::Instruction;

/// Roughly, the cycles that an instruction takes for eight elements.
double cycles_of(const Instruction& instruction) {
  const double width = instruction.dtype == DType::Float64 || instruction.dtype == DType::Int64 ? 2 : 1;
  if (instruction.operand >= 0) {
    const int64_t stride = instruction.layout.axes.back().stride;
    return stride == 0 || stride == 1 ? 1.5 * width : 10;
  }
  switch (instruction.op) {
    case ir::Op::Exp:
    case ir::Op::Expm1:
    case ir::Op::Log:
    case ir::Op::Log1p:
    case ir::Op::Tanh:
    case ir::Op::Sigmoid:
    case ir::Op::Erf: return instruction.dtype == DType::Float32 ? 12 : 200;
    case ir::Op::Sin:
    case ir::Op::Cos:
    case ir::Op::Pow: return 200;
    case ir::Op::Div:
    case ir::Op::Sqrt: return is_floating(instruction.dtype) ? 5 * width : 100;
    case ir::Op::Threefry: return 25;
    default: return 0.5 * width;
  }
}

/// Whether row `r` of the layout stays inside part `r` of the array cut into as many equal parts as there are rows.
bool is_sliced(const kernel::Layout& layout, const Array& array) {
  const auto [rows, row_stride] = layout.axes[0];
  int64_t lowest = layout.offset;
  int64_t highest = layout.offset;
  for (const auto& [size, stride] : std::span(layout.axes).subspan(1))
    (stride < 0 ? lowest : highest) += (size - 1) * stride;
  return rows * row_stride == array.size && lowest >= 0 && highest < row_stride;
}

}  // namespace

NestBuilder::NestBuilder(int64_t size, const Arrays& arrays) : arrays_(arrays) {
  call_.nest = std::make_unique<kernel::LoopNest>();
  call_.nest->loops = {size};
}

int NestBuilder::add(Instruction instruction) {
  const auto at = static_cast<size_t>(std::ranges::find(body_, instruction) - body_.begin());
  if (at == body_.size()) body_.push_back(std::move(instruction));
  return static_cast<int>(at);
}

int NestBuilder::new_operand(ArrayId array, Use use, ir::Op combine) {
  call_.operands.push_back({.array = array, .use = use, .combine = combine});
  return static_cast<int>(call_.operands.size()) - 1;
}

int NestBuilder::constant(DType dtype, uint64_t bits) { return add({.dtype = dtype, .bits = bits}); }

int NestBuilder::load(ArrayId array, const kernel::Layout& layout) {
  const Array& source = arrays_[array];
  if (source.kind == Array::Kind::Counting) {
    return add({.kind = Instruction::Kind::Index, .dtype = source.dtype, .layout = layout});
  }
  if (source.kind == Array::Kind::Constant && source.size == 1) {
    uint64_t bits = 0;
    std::memcpy(&bits, source.constant.buffer().data(), source.bytes());
    return constant(source.dtype, bits);
  }
  const auto known = std::ranges::find_if(body_, [&](const Instruction& other) {
    return other.operand >= 0 && call_.operands[other.operand].array == array && other.layout == layout;
  });
  if (known != body_.end()) return static_cast<int>(known - body_.begin());
  return add({.kind = Instruction::Kind::Load,
              .dtype = source.dtype,
              .operand = new_operand(array, Use::Read),
              .layout = layout});
}

int NestBuilder::compute(ir::Op op, DType dtype, std::vector<int> arguments) {
  return add({Instruction::Kind::Compute, dtype, op, std::move(arguments)});
}

void NestBuilder::store(ArrayId array, const kernel::Layout& layout, int value) {
  writes_.push_back({Instruction::Kind::Store,
                     arrays_[array].dtype,
                     ir::Op::Constant,
                     {value},
                     new_operand(array, Use::Write),
                     layout});
}

void NestBuilder::accumulate(ir::Op op, ArrayId array, const kernel::Layout& layout, int value) {
  writes_.push_back({Instruction::Kind::Accumulate,
                     arrays_[array].dtype,
                     op,
                     {value},
                     new_operand(array, Use::Accumulate, op),
                     layout});
}

Call NestBuilder::finish(std::string scope) {
  body_.insert(body_.end(), writes_.begin(), writes_.end());
  call_.nest->body = std::move(body_);
  call_.scope = std::move(scope);
  return std::move(call_);
}

void set_loops(Call& call, const Arrays& arrays) {
  kernel::LoopNest& nest = *call.nest;
  const int64_t size = nest.size();
  kernel::LoopOrder order;
  for (const Instruction& instruction : nest.body) order.include(instruction.layout);
  nest.loops = order.sizes(size);
  call.rows = nest.loops[0];

  for (Instruction& instruction : nest.body) {
    if (!instruction.has_layout()) continue;
    kernel::Layout& layout = instruction.layout;
    const Ints strides = layout.strides_for(nest.loops).value_or(Ints());
    layout.axes.clear();
    int64_t touched = 1;
    for (size_t loop = 0; loop < strides.size(); ++loop) {
      layout.axes.push_back({nest.loops[loop], strides[loop]});
      if (strides[loop] != 0) touched *= nest.loops[loop];
    }
    if (instruction.operand < 0) continue;
    Operand& operand = call.operands[instruction.operand];
    operand.row_stride = layout.axes.at(0).stride;
    operand.sliced = is_sliced(layout, arrays[operand.array]);
    operand.bytes = static_cast<size_t>(touched) * size_of(instruction.dtype);
    operand.offset = std::exchange(layout.offset, 0);
  }
  kernel::verify(nest);

  const std::vector<int> levels = kernel::loop_levels(nest);
  call.cost = 20;
  for (size_t i = 0; i < nest.body.size(); ++i) {
    if (levels[i] + 1 == std::ssize(nest.loops)) call.cost += cycles_of(nest.body[i]) * static_cast<double>(size) / 8;
  }
}

Call copy_call(ArrayId from, ArrayId to, const Arrays& arrays) {
  const kernel::Layout all = kernel::Layout::dense(arrays[to].size);
  NestBuilder nest(arrays[to].size, arrays);
  nest.store(to, all, nest.load(from, all));
  return nest.finish({});
}

}  // namespace cornu::plan
