#include <cornu/backends/cuda/commands.h>
#include <cornu/core/format.h>

#include <algorithm>
#include <array>
#include <utility>

namespace cornu::cuda {

Place place_in(size_t slot, size_t bytes) { return {{slot, 0}, 0, static_cast<int64_t>(bytes), kAlignment}; }

void run_commands(const Commands& commands, Frame& frame) {
  for (const Command& command : commands) command(frame);
}

CommandWriter::CommandWriter(Gpu& gpu, const Slots& slots, bool specialised)
    : gpu_(gpu), slots_(slots), specialised_(specialised), alignments_(slots.count(), kAlignment) {}

void CommandWriter::add(Piece piece, const std::string& description) { add_piece(std::move(piece), {}, description); }

void CommandWriter::add_plan(const plan::Plan& plan) {
  plan_ = &plan;
  add_block(plan.stages);
  if (!checks_.empty()) signal_bytes_ = std::max(signal_bytes_, sizeof(Failure));
}

Commands CommandWriter::take() {
  flush();
  return std::exchange(commands_, {});
}

void CommandWriter::load() { *functions_ = gpu_.kernels.load(sources_); }

Place CommandWriter::place_of(const plan::Address& address) const {
  constexpr int64_t kFar = std::numeric_limits<int64_t>::max();
  return Place{{address.slot, 0}, -kFar, kFar, alignments_[address.slot]}.after(address.offset);
}

Place CommandWriter::place_of(const plan::Operand& operand) const {
  const plan::Array& array = plan_->arrays[operand.array];
  Place place = place_of(operand.address);
  if (array.pieced) place.pieced = operand.array;
  if (operand.address.slot == slots_.arena) {
    place.first = operand.address.offset - (operand.offset * static_cast<int64_t>(size_of(array.dtype)));
    place.end = place.first + static_cast<int64_t>(array.bytes());
  }
  return place;
}

void CommandWriter::add_block(const plan::Block& block) {
  for (const plan::Stage& stage : block) {
    for (const plan::Call& call : stage.calls) {
      if (!call.control) {
        add_call(call);
      } else if (call.control->is_loop()) {
        add_loop(call);
      } else {
        add_branch(call);
      }
    }
  }
}

void CommandWriter::add_call(const plan::Call& call) {
  const auto& routine = static_cast<const Routine&>(*call.routine);
  const Place failure = place_in(slots_.signals, sizeof(Failure));
  const Place scratch = place_of(call.scratch).part(0, static_cast<int64_t>(routine.scratch_bytes()));
  Site site{gpu_, {}, scratch, failure, specialised_, checks_};
  Argument gate = gate_;
  for (const plan::Operand& operand : call.operands) {
    site.operands.push_back(place_of(operand));
    // The plan has every check before the first write to a variable. A failure then holds back all such writes, in
    // this step and in those that are already queued.
    const size_t slot = operand.address.slot;
    if (operand.writes() && slot >= slots_.first_variable && slot < slots_.first_output && !checks_.empty()) {
      gate = failure.address;
    }
  }
  routine.fill(site);
  const std::string description = routine.describe() + (call.scope.empty() ? "" : "  # " + call.scope);
  for (std::variant<Piece, Command>& work : site.work) {
    if (Piece* piece = std::get_if<Piece>(&work)) {
      add_piece(std::move(*piece), gate, description);
    } else {
      flush();
      commands_.push_back(std::move(std::get<Command>(work)));
      ++library_calls_;
      list("library", description);
    }
  }
}

void CommandWriter::add_loop(const plan::Call& call) {
  const plan::Control& loop = *call.control;
  std::vector<std::pair<plan::Control::Window, Argument>> windows;
  for (const plan::Control::Window& window : loop.windows) {
    const Place whole = place_of(call.operands[window.operand].address);
    alignments_[window.slot] = whole.after(window.step_bytes).alignment;
    windows.emplace_back(window, whole.address);
  }
  Commands outer = take();
  listing_ += strformat("{}repeat {} times:\n", indent_, loop.length);
  const std::string indent = std::exchange(indent_, indent_ + "  ");
  add_block(loop.blocks[0]);
  indent_ = indent;
  outer.emplace_back([body = take(), windows, length = loop.length, reverse = loop.reverse](Frame& frame) {
    for (int64_t step = 0; step < length; ++step) {
      const int64_t row = reverse ? length - 1 - step : step;
      for (const auto& [window, whole] : windows)
        frame.table[window.slot] = frame.value(whole) + (row * window.step_bytes);
      run_commands(body, frame);
    }
  });
  commands_ = std::move(outer);
}

void CommandWriter::add_branch(const plan::Call& call) {
  constexpr int64_t kGate = sizeof(int64_t);
  const Place gates =
      place_in(slots_.signals, 0).part(int64_t{sizeof(Failure)} + (2 * kGate * branch_depth_), 2 * kGate);
  signal_bytes_ = std::max(signal_bytes_, static_cast<size_t>(gates.end));
  PieceBuilder piece(0, false);
  piece.reads("chosen", "Byte", place_of(call.operands[0])).writes("gates", "long long", gates);
  piece.reads("outer", "long long", {gate_, gate_.offset, gate_.offset + kGate}).code(R"(if (thread != 0) return;
const bool skipped = is_closed((long long)outer);
gates[0] = skipped || *chosen == 0;
gates[1] = skipped || *chosen != 0;)");
  add_piece(piece.finish(), {}, "choose a branch");

  const Argument outer = gate_;
  const std::string indent = std::exchange(indent_, indent_ + "  ");
  ++branch_depth_;
  for (int64_t branch = 0; branch < 2; ++branch) {
    listing_ += indent + (branch == 0 ? "if:\n" : "else:\n");
    gate_ = gates.after(branch * kGate).address;
    add_block(call.control->blocks[branch]);
    flush();
  }
  --branch_depth_;
  indent_ = indent;
  gate_ = outer;
}

void CommandWriter::add_piece(Piece piece, Argument gate, const std::string& description) {
  const auto is_independent = [&](const Piece& other) { return piece.is_independent_of(other); };
  if (gate != waiting_gate_ || !std::ranges::all_of(waiting_, is_independent) || !Launch::has_room(waiting_, piece)) {
    flush();
  }
  list(waiting_.empty() ? "kernel" : "", description);
  waiting_gate_ = gate;
  waiting_.push_back(std::move(piece));
}

void CommandWriter::flush() {
  if (waiting_.empty()) return;
  Launch launch(waiting_, waiting_gate_);
  waiting_.clear();
  commands_.emplace_back([functions = functions_, index = sources_.size(), arguments = std::move(launch.arguments),
                          blocks = static_cast<unsigned>(launch.blocks)](Frame& frame) {
    std::array<CUdeviceptr, kMostArguments> words;
    std::ranges::transform(arguments, words.begin(), [&](const Argument& argument) { return frame.value(argument); });
    void* parameter = words.data();
    driver().launch((*functions)[index], blocks, 1, 1, kBlockThreads, 1, 1, 0, frame.stream, &parameter, nullptr);
  });
  sources_.push_back(std::move(launch.source));
}

void CommandWriter::list(std::string_view label, std::string_view text) {
  listing_ += strformat("{}{:8}{}\n", indent_, label, text);
}

}  // namespace cornu::cuda
