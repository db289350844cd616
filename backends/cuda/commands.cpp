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

void CommandWriter::add(Piece piece, const std::string& description) {
  waiting_.push_back({std::move(piece), nullptr, description});
}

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
  place.sliced = operand.sliced;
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
  std::optional<Place> gate = gate_;
  Footprint footprint;
  if (routine.scratch_bytes() > 0) footprint.writes.push_back(scratch);
  for (const plan::Operand& operand : call.operands) {
    site.operands.push_back(place_of(operand));
    (operand.writes() ? footprint.writes : footprint.reads).push_back(site.operands.back());
    // The plan has every check before the first write to a variable. A failure then holds back all such writes, in
    // this step and in those that are already queued.
    const size_t slot = operand.address.slot;
    if (operand.writes() && slot >= slots_.first_variable && slot < slots_.first_output && !checks_.empty()) {
      gate = failure;
    }
  }
  routine.fill(site);
  const std::string description = routine.describe() + (call.scope.empty() ? "" : "  # " + call.scope);
  for (std::variant<Piece, Command>& work : site.work) {
    if (Piece* piece = std::get_if<Piece>(&work)) {
      if (gate) add_gate(*piece, *gate);
      add(std::move(*piece), description);
    } else {
      waiting_.push_back({{{}, {}, footprint}, std::move(std::get<Command>(work)), description});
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
  const size_t before = commands_run_;
  add_block(loop.blocks[0]);
  flush();
  commands_run_ = before + ((commands_run_ - before) * loop.length);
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
  if (gate_) piece.reads("outer", "long long", *gate_);
  piece.code(gate_ ? "const bool skipped = *outer != 0;" : "const bool skipped = false;")
      .code(R"(if (thread != 0) return;
gates[0] = skipped || *chosen == 0;
gates[1] = skipped || *chosen != 0;)");
  add(piece.finish(), "choose a branch");
  flush();

  const std::optional<Place> outer = gate_;
  const std::string indent = std::exchange(indent_, indent_ + "  ");
  ++branch_depth_;
  for (int64_t branch = 0; branch < 2; ++branch) {
    listing_ += indent + (branch == 0 ? "if:\n" : "else:\n");
    gate_ = gates.part(branch * kGate, kGate);
    add_block(call.control->blocks[branch]);
    flush();
  }
  --branch_depth_;
  indent_ = indent;
  gate_ = outer;
}

void CommandWriter::flush() {
  std::vector<Task> tasks;
  for (const Waiting& work : waiting_) tasks.push_back({&work.piece.footprint, work.command ? nullptr : &work.piece});
  for (const Turn& turn : arrange(tasks)) {
    ++commands_run_;
    if (!turn.chains.empty()) {
      add_launch(turn);
      continue;
    }
    Waiting& call = waiting_[turn.tasks[0][0]];
    commands_.push_back(std::move(call.command));
    ++library_calls_;
    list("library", call.description);
  }
  waiting_.clear();
}

void CommandWriter::add_launch(const Turn& turn) {
  std::vector<Piece> pieces;
  for (size_t i = 0; i < turn.chains.size(); ++i) {
    pieces.push_back(turn.chains[i].joined());
    std::string_view label = i == 0 ? "kernel" : "  and";
    for (const size_t task : turn.tasks[i]) list(std::exchange(label, "  then"), waiting_[task].description);
  }
  Launch launch(pieces);
  commands_.emplace_back([&context = gpu_.context, functions = functions_, index = sources_.size(),
                          arguments = std::move(launch.arguments),
                          blocks = static_cast<unsigned>(launch.blocks)](Frame& frame) {
    std::array<CUdeviceptr, kMostArguments> words;
    std::ranges::transform(arguments, words.begin(), [&](const Argument& argument) { return frame.value(argument); });
    context.launch((*functions)[index], blocks, kBlockThreads, words.data(), frame.stream);
  });
  sources_.push_back(std::move(launch.source));
}

void CommandWriter::list(std::string_view label, std::string_view text) {
  listing_ += strformat("{}{:8}{}\n", indent_, label, text);
}

}  // namespace cornu::cuda
