#include <cornu/backends/cuda/code/expressions.h>
#include <cornu/backends/cuda/code/nest.h>
#include <cornu/backends/cuda/code/schedule.h>
#include <cornu/backends/cuda/device/memory.h>
#include <cornu/core/format.h>

#include <algorithm>
#include <numeric>

namespace cornu::cuda {
namespace {

using kernel::Instruction;
using kernel::LoopNest;

int64_t largest_position(const LoopNest& nest) {
  int64_t largest = nest.size();
  for (const Instruction& instruction : nest.body) {
    int64_t reach = std::abs(instruction.layout.offset);
    for (const auto& [size, stride] : instruction.layout.axes) reach += size * std::abs(stride);
    largest = std::max(largest, reach);
  }
  return largest;
}

/// In the code, `pN` points to instruction N's operand, `vN` is its value, `wN` its pack, `sN` its running results,
/// and `cN` counts loop N.
class PassWriter {
 public:
  PassWriter(const LoopNest& nest, const Pass& pass, const std::vector<Place>& operands, bool specialised)
      : nest_(nest),
        pass_(pass),
        operands_(operands),
        // With one loop nothing is divided, and all of an optimizer's variables can share their code.
        piece_(largest_position(nest), specialised && nest.loops.size() > 1) {
    std::vector<bool> live(nest.body.size());
    for (const int write : pass.writes) live[write] = true;
    for (int i = static_cast<int>(live.size()); i-- > 0;) {
      if (!live[i]) continue;
      for (const int argument : nest.body[i].arguments) live[argument] = true;
      used_.insert(used_.begin(), i);
    }
    std::ranges::copy_if(pass.writes, std::back_inserter(sums_), [&](int i) { return reduces(nest.body[i]); });
  }

  Piece write() {
    declare_operands();
    if (sums_.empty()) {
      piece_.for_each_of(pass_.outputs, shares());
      count_loops("thread", false);
      write_body();
    } else {
      write_reduction();
    }
    return piece_.finish();
  }

 private:
  template <class... Args>
  void line(std::string_view pattern, const Args&... args) {
    piece_.code(strformat(pattern, args...));
  }
  const Place& place_of(int i) const { return operands_[nest_.body[i].operand]; }
  std::string_view type_of(int i) const { return type_name(nest_.body[i].dtype); }

  void declare_operands() {
    for (const int i : used_) {
      if (nest_.body[i].operand < 0) continue;
      if (nest_.body[i].writes()) {
        piece_.writes(strformat("p{}", i), type_of(i), place_of(i));
      } else {
        piece_.reads(strformat("p{}", i), type_of(i), place_of(i));
      }
    }
  }

  /// Into how many equal runs of the nest's rows the outputs can be cut.
  int64_t shares() const { return pass_.reduced[0] || pass_.splits > 1 ? 1 : std::gcd(nest_.loops[0], pass_.outputs); }

  /// Takes a flat count apart into those of the kept or of the reduced loops.
  void count_loops(std::string flat, bool reduced) {
    const auto outermost = static_cast<size_t>(std::ranges::find(pass_.reduced, reduced) - pass_.reduced.begin());
    for (size_t loop = nest_.loops.size(); loop-- > outermost;) {
      if (pass_.reduced[loop] != reduced) continue;
      const int64_t pack = loop + 1 == nest_.loops.size() ? pass_.pack : 1;
      if (loop == outermost) {
        line("const Index c{} = {} * {};", loop, flat, pack);
      } else {
        line("const Index q{0} = {1} / {2}, c{0} = {1} % {2} * {3};", loop, flat,
             piece_.number(nest_.loops[loop] / pack), pack);
        flat = strformat("q{}", loop);
      }
    }
  }

  /// The position of the pack's first element, or of the one at `lane`.
  std::string position(int i, bool at_lane) {
    const Instruction& instruction = nest_.body[i];
    std::vector<std::string> terms;
    if (instruction.kind == Instruction::Kind::Index) terms.push_back(piece_.number(instruction.layout.offset));
    for (size_t loop = 0; loop < nest_.loops.size(); ++loop) {
      const int64_t stride = instruction.stride(loop);
      if (stride == 0) continue;
      const bool moves = at_lane && pass_.pack > 1 && loop + 1 == nest_.loops.size();
      const std::string count = moves ? strformat("(c{} + lane)", loop) : strformat("c{}", loop);
      terms.push_back(stride == 1 ? count : strformat("{} * {}", count, piece_.number(stride)));
    }
    return terms.empty() ? "0" : join(terms, " + ");
  }

  /// Whether one wide access serves a pack.
  bool is_wide(int i) const {
    const Instruction& instruction = nest_.body[i];
    if (pass_.pack == 1 || instruction.operand < 0 || reduces(instruction)) return false;
    const std::span axes(instruction.layout.axes);
    return axes.back().stride == 1 && place_of(i).alignment % (pass_.pack * size_of(instruction.dtype)) == 0 &&
           std::ranges::all_of(axes.first(axes.size() - 1),
                               [&](const auto& axis) { return axis.stride % pass_.pack == 0; });
  }

  std::string value_of(int i) {
    const Instruction& instruction = nest_.body[i];
    switch (instruction.kind) {
      case Instruction::Kind::Constant: return constant_expression(instruction.dtype, instruction.bits);
      case Instruction::Kind::Index: return strformat("({})({})", type_of(i), position(i, true));
      case Instruction::Kind::Load:
        return is_wide(i) ? strformat("w{}.v[lane]", i) : strformat("p{}[{}]", i, position(i, true));
      default: break;
    }
    std::vector<std::string> values;
    for (const int argument : instruction.arguments) values.push_back(strformat("v{}", argument));
    return op_expression(instruction.op, nest_.body[instruction.arguments[0]].dtype, instruction.dtype, values);
  }

  std::string joined(int sum, const std::string& a, const std::string& b) const {
    return op_expression(nest_.body[sum].op, nest_.body[sum].dtype, nest_.body[sum].dtype, {a, b});
  }

  void write_instruction(int i) {
    const Instruction& instruction = nest_.body[i];
    if (!instruction.writes()) {
      line("const {} v{} = {};", type_of(i), i, value_of(i));
      return;
    }
    const std::string value = strformat("v{}", instruction.arguments[0]);
    if (reduces(instruction)) {
      const std::string sum = strformat("s{}[{}]", i, pass_.width() > 1 ? "lane" : "0");
      line("{} = {};", sum, joined(i, sum, value));
    } else if (is_wide(i)) {
      line("w{}.v[lane] = {};", i, value);
    } else {
      line("p{}[{}] = {};", i, position(i, true), value);
    }
  }

  /// The work on one pack.
  void write_body() {
    const auto pack_of = [&](int i) { return strformat("Pack<{}, {}>", type_of(i), pass_.pack); };
    for (const int i : used_) {
      if (!is_wide(i)) continue;
      if (nest_.body[i].writes()) {
        line("{} w{};", pack_of(i), i);
      } else {
        line("const {0} w{1} = *(const {0}*)(p{1} + ({2}));", pack_of(i), i, position(i, false));
      }
    }
    if (pass_.pack > 1) line("#pragma unroll\nfor (int lane = 0; lane < {}; ++lane) {{", pass_.pack);
    for (const int i : used_) write_instruction(i);
    if (pass_.pack > 1) piece_.code("}");
    for (const int i : pass_.writes) {
      if (is_wide(i)) line("*({0}*)(p{1} + ({2})) = w{1};", pack_of(i), i, position(i, false));
    }
  }

  void write_reduction() {
    const int64_t each = kBlockThreads / pass_.parts;
    const int64_t blocks = divide_up(pass_.outputs, each);
    piece_.items(pass_.splits == 1 ? pass_.outputs : blocks * each * pass_.splits, each, shares());
    piece_.takes(kBlockMicros *
                 (1 + (static_cast<double>(pass_.terms) / static_cast<double>(4 * pass_.parts * pass_.splits))));
    piece_.number("outputs", pass_.outputs).number("terms", pass_.terms);
    piece_.number("blocks", blocks).number("share", divide_up(pass_.terms, pass_.splits));
    line("constexpr int PARTS = {}, STEP = {}, EACH = {}, WIDTH = {};", pass_.parts, pass_.step, each, pass_.width());
    line("const Index split = {}, part = threadIdx.x / STEP % PARTS;",
         pass_.splits == 1 ? "0" : "(Index)block / blocks");
    piece_.code(R"(const Index output = (Index)first_item + ((Index)block - split * blocks) * EACH +
                     (STEP > 1 ? threadIdx.x % STEP : threadIdx.x / PARTS);
const bool has_output = output < (span != 0 ? (Index)first_item + span : outputs);
const Index end = lesser(terms, (split + 1) * share);)");
    for (const int i : sums_) {
      const Instruction& sum = nest_.body[i];
      const std::string start = constant_expression(sum.dtype, kernel::identity(sum.op, sum.dtype));
      line("{} s{}[WIDTH] = {{{}}};", type_of(i), i, join(std::vector(pass_.width(), start)));
    }
    piece_.code("if (has_output) {");
    count_loops("output", false);
    piece_.code("#pragma unroll 4\nfor (Index term = split * share + part; term < end; term += PARTS) {");
    count_loops("term", true);
    write_body();
    piece_.code("}\n}");
    for (const int i : sums_) {
      line("combine<PARTS, STEP>(s{0}, []({1} x, {1} y) -> {1} {{ return {2}; }});", i, type_of(i),
           joined(i, "x", "y"));
    }
    piece_.code("if (part != 0 || !has_output) return;\n#pragma unroll\nfor (int lane = 0; lane < WIDTH; ++lane) {");
    // A reduction's result is dense, in the order of the kept loops.
    for (const int i : sums_) line("p{0}[(split * outputs + output) * WIDTH + lane] = s{0}[lane];", i);
    piece_.code("}");
  }

  const LoopNest& nest_;
  const Pass& pass_;
  const std::vector<Place>& operands_;
  PieceBuilder piece_;
  std::vector<int> used_;
  std::vector<int> sums_;
};

size_t partial_bytes(const Pass& pass, const Instruction& write) {
  if (pass.splits == 1 || !reduces(write)) return 0;
  return aligned(pass.splits * pass.outputs * pass.width() * size_of(write.dtype));
}

}  // namespace

size_t scratch_bytes(const LoopNest& nest) {
  size_t bytes = 0;
  for (const Pass& pass : schedule(nest)) {
    for (const int write : pass.writes) bytes += partial_bytes(pass, nest.body[write]);
  }
  return bytes;
}

Piece join_partials(int64_t splits, int64_t results, std::span<const Partials> all) {
  LoopNest nest{.loops = {splits, results}, .body = {}};
  std::vector<Place> operands;
  for (const Partials& partials : all) {
    nest.body.push_back({.kind = Instruction::Kind::Load,
                         .dtype = partials.dtype,
                         .operand = static_cast<int>(operands.size()),
                         .layout = {0, {{splits, results}, {results, 1}}}});
    operands.push_back(partials.parts);
  }
  for (int i = 0; i < std::ssize(all); ++i) {
    nest.body.push_back({.kind = Instruction::Kind::Accumulate,
                         .dtype = all[i].dtype,
                         .op = all[i].op,
                         .arguments = {i},
                         .operand = static_cast<int>(operands.size()),
                         .layout = {0, {{splits, 0}, {results, 1}}}});
    operands.push_back(all[i].whole);
  }
  return PassWriter(nest, schedule(nest, false)[0], operands, false).write();
}

std::vector<Piece> generate(const LoopNest& nest, const std::vector<Place>& operands, Place scratch, bool specialised) {
  std::vector<Piece> pieces;
  for (const Pass& pass : schedule(nest)) {
    std::vector<Place> places = operands;
    std::vector<Partials> partials;
    for (const int write : pass.writes) {
      const Instruction& sum = nest.body[write];
      const auto bytes = static_cast<int64_t>(partial_bytes(pass, sum));
      if (bytes == 0) continue;
      places[sum.operand] = scratch.part(0, bytes);
      partials.push_back({sum.op, sum.dtype, places[sum.operand], operands[sum.operand]});
      scratch = scratch.after(bytes);
    }
    pieces.push_back(PassWriter(nest, pass, places, specialised).write());
    if (!partials.empty()) pieces.push_back(join_partials(pass.splits, pass.outputs * pass.width(), partials));
  }
  return pieces;
}

}  // namespace cornu::cuda
