#include <cornu/core/format.h>
#include <cornu/core/kernel/loop_nest.h>

#include <algorithm>
#include <cstring>
#include <limits>

namespace cornu::kernel {
namespace {

using Kind = Instruction::Kind;

std::string place_of(const Instruction& instruction) {
  Ints strides;
  for (const Layout::Axis& axis : instruction.layout.axes) strides.push_back(axis.stride);
  return strformat("[{}]", join(strides));
}

std::string text_of(const Instruction& instruction) {
  std::vector<std::string> arguments;
  for (const int argument : instruction.arguments) arguments.push_back(strformat("v{}", argument));
  const std::string_view op = ir::primitive(instruction.op).name;
  switch (instruction.kind) {
    case Kind::Constant: return strformat("{:#x}", instruction.bits);
    case Kind::Index: return strformat("index {} + {}", instruction.layout.offset, place_of(instruction));
    case Kind::Load: return strformat("p{}{}", instruction.operand, place_of(instruction));
    case Kind::Compute: return strformat("{}({})", op, join(arguments));
    case Kind::Store: return strformat("p{}{} = {}", instruction.operand, place_of(instruction), arguments[0]);
    default: return strformat("p{}{} {}= {}", instruction.operand, place_of(instruction), op, arguments[0]);
  }
}

}  // namespace

uint64_t identity(ir::Op op, DType dtype) {
  return with_type(dtype, [op]<class T>(T) {
    using Limits = std::numeric_limits<T>;
    T value = op == ir::Op::Mul ? T{1} : T{0};
    if (op == ir::Op::Min) value = Limits::has_infinity ? Limits::infinity() : Limits::max();
    if (op == ir::Op::Max) value = Limits::has_infinity ? static_cast<T>(-Limits::infinity()) : Limits::lowest();
    uint64_t bits = 0;
    std::memcpy(&bits, &value, sizeof(T));
    return bits;
  });
}

std::vector<int> loop_levels(const LoopNest& nest) {
  std::vector<int> levels;
  for (const Instruction& instruction : nest.body) {
    int level = -1;
    for (const int argument : instruction.arguments) level = std::max(level, levels[argument]);
    for (size_t loop = 0; loop < instruction.layout.axes.size(); ++loop) {
      if (instruction.stride(loop) != 0 || instruction.writes()) level = std::max(level, static_cast<int>(loop));
    }
    levels.push_back(level);
  }
  return levels;
}

std::string to_string(const LoopNest& nest) {
  std::string text = strformat("for {} by {}\n", join(nest.loops, " x "), nest.row_multiple);
  for (size_t i = 0; i < nest.body.size(); ++i) {
    const Instruction& instruction = nest.body[i];
    text += instruction.writes() ? strformat("  {}\n", text_of(instruction))
                                 : strformat("  v{}: {} = {}\n", i, instruction.dtype, text_of(instruction));
  }
  return text;
}

std::string summary_of(const LoopNest& nest) {
  constexpr size_t kShown = 10;
  std::vector<std::string> steps;
  size_t loads = 0;
  size_t stores = 0;
  for (const Instruction& instruction : nest.body) {
    const std::string_view op = ir::primitive(instruction.op).name;
    loads += instruction.kind == Instruction::Kind::Load ? 1 : 0;
    stores += instruction.writes() ? 1 : 0;
    if (instruction.kind == Instruction::Kind::Compute) steps.emplace_back(op);
    if (instruction.kind == Instruction::Kind::Accumulate) steps.push_back(strformat("reduce_{}", op));
  }
  if (steps.size() > kShown) *steps.erase(steps.begin() + kShown - 2, steps.end() - 2) = "...";
  return strformat("loop {}, {} in, {} out: {}", join(nest.loops, "x"), loads, stores,
                   steps.empty() ? "copy" : join(steps, " "));
}

void verify(const LoopNest& nest) {
  bool writing = false;
  for (size_t i = 0; i < nest.body.size(); ++i) {
    const Instruction& instruction = nest.body[i];
    const auto is_value = [&](int at) { return at >= 0 && static_cast<size_t>(at) < i && !nest.body[at].writes(); };
    const bool sound =
        std::ranges::all_of(instruction.arguments, is_value) && (instruction.writes() || !writing) &&
        instruction.operand < static_cast<int>(kMaxOperands) &&
        (!instruction.writes() || nest.body[instruction.arguments.at(0)].dtype == instruction.dtype) &&
        (!instruction.has_layout() || std::ranges::equal(instruction.layout.axes, nest.loops, {}, &Layout::Axis::size));
    if (!sound) fail<Error>("bad kernel: instruction {} of\n{}", i, nest);
    writing = instruction.writes();
  }
}

}  // namespace cornu::kernel
