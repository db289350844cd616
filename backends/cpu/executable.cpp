#include <cornu/backends/cpu/executable.h>
#include <cornu/backends/cpu/machine.h>
#include <cornu/backends/cpu/routine.h>
#include <cornu/backends/cpu/thread_pool.h>
#include <cornu/core/distribution/group.h>
#include <cornu/core/host_executable.h>
#include <cornu/core/recorder.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <ranges>

namespace cornu::cpu {
namespace {

using plan::Call;
using plan::Stage;

std::atomic<uint64_t> last_serial = 0;

/// How far a loop's windows lie from where the table has them, for a thread that is at a step of its own.
struct OwnStep {
  std::span<const plan::Control::Window> windows;
  int64_t row;

  int64_t operator()(size_t slot) const {
    const size_t window = windows.empty() ? 0 : slot - windows[0].slot;
    return window < windows.size() ? row * windows[window].step_bytes : 0;
  }
};

struct CommonStep {
  int64_t operator()(size_t /*slot*/) const { return 0; }
};

class PlanRunner {
 public:
  PlanRunner(const plan::Plan& plan, uint64_t serial, std::span<std::byte*> table)
      : plan_(plan), serial_(serial), table_(table) {}

  void run(const plan::Block& block) const {
    distribution::Group* group = nullptr;
    for (const Stage& stage : block) {
      if (stage.calls[0].control) {
        run_control(stage.calls[0]);
      } else if (recorder_ != nullptr) {
        run_recorded(stage);
      } else if (stage.parts == 1) {
        run_lot(stage, 0, 0);
      } else {
        run_lots(stage.parts, stage.lots_each, [&](int part, int lot) { run_lot(stage, part, lot); });
        combine(stage);
      }
      if (stage.calls[0].collective) group = distribution::current_group();
      if (group != nullptr) group->advance();
    }
  }

 private:
  std::byte* at(const plan::Address& address, int64_t row = 0, int64_t part = 0) const {
    return table_[address.slot] + address.offset + (row * address.row_bytes) + (part * address.part_bytes);
  }

  void run_control(const Call& call) const {
    const plan::Control& control = *call.control;
    if (!control.is_loop()) {
      run(control.blocks[*at(call.operands[0].address) != std::byte{0} ? 0 : 1]);
      return;
    }
    if (control.by_tile && recorder_ == nullptr) {
      run_by_tile(call);
      return;
    }
    for (int64_t step = 0; step < control.length; ++step) {
      move_windows(call, control.row_at(step));
      run(control.blocks[0]);
    }
  }

  void move_windows(const Call& loop, int64_t row) const {
    for (const plan::Control::Window& window : loop.control->windows) {
      table_[window.slot] = at(loop.operands[window.operand].address) + (row * window.step_bytes);
    }
  }

  /// The threads are at different steps, so the table's windows stay at row 0, and each thread adds its own row.
  void run_by_tile(const Call& loop) const {
    const plan::Control& control = *loop.control;
    const Stage& stage = control.blocks[0][0];
    move_windows(loop, 0);
    run_lots(stage.parts, stage.lots_each, [&](int part, int lot) {
      for (int64_t step = 0; step < control.length; ++step) {
        run_lot(stage, part, lot, {}, OwnStep{control.windows, control.row_at(step)});
      }
    });
  }

  void run_recorded(const Stage& stage) const {
    std::vector<size_t> kernels;
    for (const Call& call : stage.calls) {
      kernels.push_back(recorder_->kernel_of(serial_, &call, call.scope, [&] { return call.routine->describe(); }));
    }
    recorder_->expect_threads(stage.parts);
    run_lots(stage.parts, stage.lots_each, [&](int part, int lot) { run_lot(stage, part, lot, kernels); });
    if (stage.combines.empty()) return;
    const size_t sums = recorder_->kernel_of(serial_, &stage, {}, [] { return "add the lots' sums"; });
    const auto start = Recorder::Clock::now();
    combine(stage);
    recorder_->record(0, sums, start, Recorder::Clock::now());
  }

  /// With `kernels`, each call is timed under its number there.
  template <class Step = CommonStep>
  void run_lot(const Stage& stage, int part, int lot, std::span<const size_t> kernels = {}, Step moved = {}) const {
    std::array<std::byte*, kernel::kMaxOperands> operands;
    Lookahead lookahead;
    const int64_t first_tile = stage.tiles == 1 ? 0 : stage.first_tile(lot);
    const int64_t end = stage.tiles == 1 ? 1 : stage.first_tile(lot + 1);
    for (int64_t index = first_tile; index < end; ++index) {
      for (const Call& call : stage.calls) {
        Tile tile{operands.data(), 0, call.rows, true, at(call.scratch, 0, part)};
        if (stage.tiles > 1) {
          const int64_t first = stage.first_unit(call, index);
          const int64_t unit = call.rows / call.units;
          tile.first_row = first * unit;
          tile.rows = (stage.first_unit(call, index + 1) - first) * unit;
          tile.first = first == stage.first_unit(call, first_tile);
          if (tile.rows == 0) continue;
        }
        std::byte** next = operands.data();
        for (const plan::Operand& operand : call.operands) {
          std::byte* const memory =
              at(operand.address, tile.first_row, operand.is_shared_sum() ? lot : part) + moved(operand.address.slot);
          if (operand.use == plan::Use::Accumulate && call.nest) start_sum(operand, memory, tile);
          *next++ = memory;
        }
        const auto& routine = static_cast<const Routine&>(*call.routine);
        if (!routine.upcoming.empty()) tile.lookahead = &(lookahead = look_ahead(routine, stage, index, part, moved));
        const auto start = kernels.empty() ? Recorder::Clock::time_point() : Recorder::Clock::now();
        routine.run(tile);
        if (!kernels.empty())
          recorder_->record(part, kernels[&call - stage.calls.data()], start, Recorder::Clock::now());
      }
    }
  }

  Lookahead look_ahead(const Routine& routine, const Stage& stage, int64_t tile, int part, auto moved) const {
    Lookahead lookahead;
    for (const auto& [call, operand] : std::views::reverse(routine.upcoming)) {
      const auto start = [&](int64_t index) {
        return at(operand->address, stage.first_unit(*call, index) * (call->rows / call->units), part) +
               moved(operand->address.slot);
      };
      const std::byte* end = operand->row_stride != 0 ? start(tile + 1) : start(tile) + operand->bytes;
      lookahead.runs[lookahead.count++] = {start(tile), end};
    }
    return lookahead;
  }

  void start_sum(const plan::Operand& operand, std::byte* memory, const Tile& tile) const {
    if (operand.is_shared_sum() && !tile.first) return;
    const plan::Array& array = plan_.arrays[operand.array];
    const int64_t count = operand.is_shared_sum() ? array.size : tile.rows * operand.row_stride;
    if (operand.combine == ir::Op::Add) {
      std::memset(memory, 0, count * size_of(array.dtype));
      return;
    }
    with_type(array.dtype, [&]<class T>(T start) {
      const uint64_t bits = kernel::identity(operand.combine, array.dtype);
      std::memcpy(&start, &bits, sizeof(T));
      std::fill_n(reinterpret_cast<T*>(memory), count, start);
    });
  }

  void combine(const Stage& stage) const {
    size_t bytes = 0;
    for (const plan::Combine& sum : stage.combines)
      bytes += sum.size * size_of(sum.dtype) * ((sum.lots.size() + 1) / 2);
    if (bytes == 0) return;
    const int shares = static_cast<int>(std::clamp<size_t>(bytes / kBytesPerThread, 1, stage.parts));
    run_parts(shares, [&](int share) {
      for (const plan::Combine& sum : stage.combines) {
        const int64_t first = sum.size * share / shares;
        const int64_t count = (sum.size * (share + 1) / shares) - first;
        const size_t element = size_of(sum.dtype);
        const auto copy = [&](size_t i) { return at(sum.copies, 0, sum.lots[i]) + (first * element); };
        const MapFunction add = machine().kernels.map(sum.op, sum.dtype, sum.dtype);
        std::byte* target = at(sum.target) + (first * element);
        if (sum.lots.size() == 1) std::memcpy(target, copy(0), count * element);
        for (size_t i = 1; i < sum.lots.size(); ++i) add(target, i == 1 ? copy(0) : target, copy(i), nullptr, count);
      }
    });
  }

  const plan::Plan& plan_;
  uint64_t serial_;
  std::span<std::byte*> table_;
  Recorder* recorder_ = Recorder::current();
};

class CpuExecutable final : public HostExecutable {
 public:
  CpuExecutable(const Computation& computation, plan::Plan plan, int threads, std::shared_ptr<const void> machine_code)
      : HostExecutable(computation, plan.arena_bytes, plan.slots - plan.arena_slot),
        plan_(std::move(plan)),
        threads_(threads),
        machine_code_(std::move(machine_code)) {}

  ProgramStats stats() const override {
    ProgramStats stats = plan::stats_of(plan_);
    stats.machine_code = machine_code_ != nullptr;
    return stats;
  }
  std::string explain() const override { return plan::to_string(plan_); }

 private:
  void step(std::span<std::byte*> pointers, std::byte* arena) const override {
    pointers[plan_.arena_slot] = arena;
    for (const auto& [slot, constant] : plan_.constants) pointers[slot] = constant.buffer().data();
    const FlushSubnormals flush;
    PlanRunner(plan_, serial_, pointers).run(plan_.stages);
  }

  /// Each thread gathers the rows that it is about to compute with.
  void gather_rows(const std::byte* source, std::span<const int64_t> rows, size_t row_bytes,
                   std::byte* target) const override {
    const size_t shares = std::clamp<size_t>(rows.size() * row_bytes / kBytesPerThread, 1, threads_);
    run_parts(static_cast<int>(shares), [&](int share) {
      const size_t first = rows.size() * share / shares;
      const size_t end = rows.size() * (share + 1) / shares;
      HostExecutable::gather_rows(source, rows.subspan(first, end - first), row_bytes, target + (first * row_bytes));
    });
  }

  plan::Plan plan_;
  uint64_t serial_ = ++last_serial;
  int threads_;
  std::shared_ptr<const void> machine_code_;
};

}  // namespace

std::unique_ptr<Executable> make_executable(const Computation& computation, plan::Plan plan, int threads,
                                            std::shared_ptr<const void> machine_code) {
  return std::make_unique<CpuExecutable>(computation, std::move(plan), threads, std::move(machine_code));
}

}  // namespace cornu::cpu
