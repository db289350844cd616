#include <cornu/backends/cpu/interpreter.h>
#include <cornu/backends/cpu/machine.h>
#include <cornu/backends/cpu/patch.h>

#include <algorithm>
#include <array>
#include <cstring>

namespace cornu::cpu {
namespace {

using kernel::Instruction;
using Kind = Instruction::Kind;

/// Whether the instruction adds up rows of floats that were cast to float64 for that alone.
bool adds_rows_widely(const kernel::LoopNest& nest, size_t i) {
  const Instruction& sum = nest.body[i];
  const size_t rank = nest.loops.size();
  if (sum.kind != Kind::Accumulate || sum.op != ir::Op::Add || sum.dtype != DType::Float64 || rank < 2 ||
      sum.stride(rank - 2) != 0 || sum.stride(rank - 1) != 1) {
    return false;
  }
  const Instruction& cast = nest.body[sum.arguments[0]];
  const auto uses_it = [&](const Instruction& other) {
    return std::ranges::count(other.arguments, sum.arguments[0]) > 0;
  };
  return cast.kind == Kind::Compute && cast.op == ir::Op::Cast &&
         nest.body[cast.arguments[0]].dtype == DType::Float32 && std::ranges::count_if(nest.body, uses_it) == 1;
}

class Interpreter final : public Routine {
 public:
  explicit Interpreter(const kernel::LoopNest& nest)
      : nest_(nest), capacity_(std::min(kPatchSize, nest.size())), steps_(nest.body.size()) {
    const std::vector<int> levels = kernel::loop_levels(nest);
    const bool several_writes = std::ranges::count_if(nest.body, &Instruction::writes) > 1;
    std::vector<size_t> last_use(nest.body.size());
    for (size_t i = 0; i < nest.body.size(); ++i) {
      const Instruction& instruction = nest.body[i];
      Step& step = steps_[i];
      step.uniform = levels[i] < 0;
      step.element = static_cast<int64_t>(size_of(instruction.dtype));
      if (instruction.has_layout()) {
        const size_t rank = nest.loops.size();
        step.strides = {rank > 1 ? instruction.stride(rank - 2) : 0, instruction.stride(rank - 1)};
      }
      step.streams = nest.size() >= kLeastToFetch && instruction.operand >= 0 && step.strides.column == 1 &&
                     (nest.loops.size() == 1 || step.strides.row == nest.loops.back());
      step.is_repeated = instruction.kind == Kind::Load && !step.uniform && step.strides.row == 0 &&
                         nest.loops.size() > 1 && 2 * nest.loops.back() <= capacity_;
      if (instruction.kind == Kind::Compute || instruction.kind == Kind::Accumulate) {
        step.map =
            machine().kernels.map(instruction.op, nest.body[instruction.arguments.back()].dtype, instruction.dtype);
      }
      if (instruction.kind == Kind::Accumulate)
        step.reduce = machine().kernels.reduce(instruction.op, instruction.dtype);
      step.arguments = instruction.arguments;
      if (adds_rows_widely(nest, i) && levels[instruction.arguments[0]] >= 0) {
        step.widens = steps_[instruction.arguments[0]].is_skipped = true;
        step.arguments = nest.body[instruction.arguments[0]].arguments;
      }
      for (const int argument : step.arguments) {
        last_use[argument] = i;
        // An earlier write could change the memory that a later one is to take its value from.
        if (instruction.writes() && several_writes) steps_[argument].must_copy = true;
        if (!step.uniform) steps_[argument].is_spread = true;
      }
    }
    assign_registers(last_use);
    find_direct_stores(last_use);
  }

  std::string describe() const override { return kernel::summary_of(nest_); }

  size_t prepare(int64_t /*rows*/) override { return header_bytes() + (registers_ * register_bytes()); }

  void run(const Tile& tile) const override {
    const size_t count = nest_.body.size();
    State state{tile, reinterpret_cast<const void**>(tile.scratch), reinterpret_cast<int64_t*>(tile.scratch) + count,
                tile.scratch + header_bytes()};
    for (size_t i = 0; i < count; ++i) {
      const Instruction& instruction = nest_.body[i];
      state.positions[i] =
          instruction.kind == Kind::Index ? instruction.layout.offset + (tile.first_row * instruction.stride(0)) : 0;
      if (!steps_[i].uniform) continue;
      execute(state, i, {1, 1}, 0, 0);
      if (!steps_[i].is_spread) continue;
      uint64_t value = 0;
      std::memcpy(&value, state.values[i], steps_[i].element);
      move_patch({1, capacity_}, instruction.dtype, register_of(state, i), {0, 1}, &value, {0, 0});
      state.values[i] = register_of(state, i);
    }
    run_loop(state, 0);
  }

 private:
  static constexpr int64_t kPatchSize = 512;
  static constexpr int64_t kLeastToFetch = 32 * kPatchSize;

  struct Step {
    MapFunction map = nullptr;
    ReduceFunction reduce = nullptr;
    std::vector<int> arguments;
    Steps strides{0, 0};
    int64_t element = 0;
    size_t slot = 0;
    /// Whether it is the same for the whole nest, and so is computed once; and if so, whether whole patches use it.
    bool uniform = false;
    bool is_spread = false;
    bool must_copy = false;
    /// Whether it loads one short row for all rows, such as a bias. The first patch serves for the others.
    bool is_repeated = false;
    /// An instruction that stores it, if any, and the operands whose loaded values are still needed afterwards.
    int store = -1;
    std::vector<int> live_operands;
    /// Whether it walks in order through more memory than the first-level cache holds.
    bool streams = false;
    /// A sum that widens its own terms, and the cast that it stands in for.
    bool widens = false;
    bool is_skipped = false;
  };

  /// For each instruction, where its value is now, and where the outer loops have brought its layout.
  struct State {
    const Tile& tile;
    const void** values;
    int64_t* positions;
    std::byte* registers;
  };

  size_t header_bytes() const { return ((nest_.body.size() * 16) + 63) / 64 * 64; }
  /// The extra line keeps registers from falling on the same cache sets.
  size_t register_bytes() const { return ((static_cast<size_t>(capacity_) * 8) + 127) / 64 * 64; }
  std::byte* register_of(const State& state, size_t i) const {
    return state.registers + (steps_[i].slot * register_bytes());
  }

  void assign_registers(const std::vector<size_t>& last_use) {
    std::vector<size_t> spare;
    for (size_t i = 0; i < steps_.size() && !nest_.body[i].writes(); ++i) {
      if (spare.empty() || steps_[i].uniform || steps_[i].is_repeated) {
        steps_[i].slot = registers_++;
      } else {
        steps_[i].slot = spare.back();
        spare.pop_back();
      }
      for (const int argument : steps_[i].arguments) {
        const Step& used = steps_[argument];
        if (last_use[argument] == i && !used.uniform && !used.is_repeated && std::ranges::count(spare, used.slot) == 0)
          spare.push_back(used.slot);
      }
    }
    for (size_t i = 0; i < steps_.size(); ++i) {
      if (nest_.body[i].writes()) steps_[i].slot = registers_;
    }
    ++registers_;
  }

  void find_direct_stores(const std::vector<size_t>& last_use) {
    for (size_t i = 0; i < steps_.size(); ++i) {
      if (nest_.body[i].kind != Kind::Store) continue;
      const auto value = static_cast<size_t>(nest_.body[i].arguments[0]);
      Step& step = steps_[value];
      if (nest_.body[value].kind != Kind::Compute || step.uniform || step.store >= 0) continue;
      step.store = static_cast<int>(i);
      for (size_t load = 0; load < steps_.size(); ++load) {
        if (nest_.body[load].kind == Kind::Load && last_use[load] > value)
          step.live_operands.push_back(nest_.body[load].operand);
      }
    }
  }

  /// Whether a value can be computed straight into its array. That may be a variable which the nest also reads, and
  /// then the planner has both walk it from the same address.
  bool stores_directly(const State& state, const Step& step, const Patch& patch) const {
    if (step.store < 0 || !steps_[step.store].strides.is_dense(patch)) return false;
    const std::byte* const target = state.tile.operands[nest_.body[step.store].operand];
    return std::ranges::none_of(step.live_operands,
                                [&](int operand) { return state.tile.operands[operand] == target; });
  }

  void run_loop(State& state, size_t loop) const {
    const size_t rank = nest_.loops.size();
    const auto length = [&](size_t which) { return which == 0 ? state.tile.rows : nest_.loops[which]; };
    if (loop + 2 < rank) {
      const auto advance = [&](int64_t distance) {
        for (size_t i = 0; i < steps_.size(); ++i) {
          if (nest_.body[i].has_layout()) state.positions[i] += distance * nest_.body[i].stride(loop);
        }
      };
      for (int64_t at = 0; at < length(loop); ++at, advance(1)) run_loop(state, loop + 1);
      advance(-length(loop));
      return;
    }
    const int64_t rows = rank > 1 ? length(rank - 2) : 1;
    const int64_t columns = length(rank - 1);
    const int64_t width = std::min(columns, capacity_);
    for (int64_t row = 0; row < rows; row += capacity_ / width) {
      for (int64_t column = 0; column < columns; column += width) {
        const Patch patch{std::min(capacity_ / width, rows - row), std::min(width, columns - column)};
        const bool is_last = row + patch.rows == rows && column + patch.columns == columns;
        for (size_t i = 0; i < steps_.size(); ++i) {
          const Step& step = steps_[i];
          if (step.streams && !is_last) fetch_after(address_of(state, i, row, column), patch, step.element);
          if (!step.uniform && !step.is_skipped && (!step.is_repeated || row == 0))
            execute(state, i, patch, row, column);
        }
      }
    }
  }

  /// Each instruction takes a whole patch at once, so without this, memory and arithmetic would take turns.
  static void fetch_after(const std::byte* start, const Patch& patch, int64_t element) {
    const int64_t bytes = patch.rows * patch.columns * element;
    for (int64_t at = bytes; at < 2 * bytes; at += 64) __builtin_prefetch(start + at);
    asm volatile("");  // GCC removes a function that does nothing but prefetch.
  }

  int64_t position_of(const State& state, size_t i, int64_t row, int64_t column) const {
    return state.positions[i] + (row * steps_[i].strides.row) + (column * steps_[i].strides.column);
  }
  std::byte* address_of(const State& state, size_t i, int64_t row, int64_t column) const {
    return state.tile.operands[nest_.body[i].operand] + (position_of(state, i, row, column) * steps_[i].element);
  }

  void execute(State& state, size_t i, const Patch& patch, int64_t row, int64_t column) const {
    const Instruction& instruction = nest_.body[i];
    const Step& step = steps_[i];
    std::byte* const result =
        stores_directly(state, step, patch) ? address_of(state, step.store, row, column) : register_of(state, i);
    std::array<const void*, 3> arguments{};
    for (size_t k = 0; k < step.arguments.size(); ++k) arguments[k] = state.values[step.arguments[k]];
    const int64_t position = position_of(state, i, row, column);
    std::byte* const memory = instruction.operand < 0 ? nullptr : address_of(state, i, row, column);
    const Steps dense{patch.columns, 1};

    state.values[i] = result;
    switch (instruction.kind) {
      case Kind::Constant: std::memcpy(result, &instruction.bits, sizeof(instruction.bits)); break;
      case Kind::Index:
        instruction.dtype == DType::Int32 ? count_up(reinterpret_cast<int32_t*>(result), patch, position, step.strides)
                                          : count_up(reinterpret_cast<int64_t*>(result), patch, position, step.strides);
        break;
      case Kind::Load:
        if (step.strides.is_dense(patch) && !step.must_copy) {
          state.values[i] = memory;
        } else {
          move_patch(patch, instruction.dtype, result, dense, memory, step.strides);
        }
        break;
      case Kind::Compute: step.map(result, arguments[0], arguments[1], arguments[2], patch.rows * patch.columns); break;
      case Kind::Store:
        if (arguments[0] != memory || !step.strides.is_dense(patch))
          move_patch(patch, instruction.dtype, memory, step.strides, arguments[0], dense);
        break;
      case Kind::Accumulate:
        accumulate(step, patch, memory, static_cast<const std::byte*>(arguments[0]), result);
        break;
    }
  }

  template <class T>
  static void count_up(T* to, const Patch& patch, int64_t start, Steps strides) {
    for (int64_t row = 0; row < patch.rows; ++row) {
      for (int64_t i = 0; i < patch.columns; ++i)
        *to++ = static_cast<T>(start + (row * strides.row) + (i * strides.column));
    }
  }

  /// A sum is dense, so its innermost stride is 0 or 1.
  static void accumulate(const Step& step, Patch patch, std::byte* totals, const std::byte* terms, std::byte* spare) {
    if (step.widens) {
      machine().kernels.add_rows_widely(reinterpret_cast<double*>(totals), reinterpret_cast<const float*>(terms),
                                        patch.rows, patch.columns);
      return;
    }
    // Rows that go to the same totals are first added to each other, half to half, in long runs.
    for (; step.strides.row == 0 && step.strides.column != 0 && patch.rows % 2 == 0; terms = spare) {
      patch.rows /= 2;
      const int64_t half = patch.rows * patch.columns;
      step.map(spare, terms, terms + (half * step.element), nullptr, half);
    }
    for (int64_t row = 0; row < patch.rows; ++row) {
      std::byte* total = totals + (row * step.strides.row * step.element);
      const std::byte* term = terms + (row * patch.columns * step.element);
      step.strides.column == 0 ? step.reduce(total, term, patch.columns)
                               : step.map(total, total, term, nullptr, patch.columns);
    }
  }

  const kernel::LoopNest& nest_;
  int64_t capacity_;
  std::vector<Step> steps_;
  size_t registers_ = 0;
};

}  // namespace

std::unique_ptr<plan::Routine> interpret(const kernel::LoopNest& nest) { return std::make_unique<Interpreter>(nest); }

}  // namespace cornu::cpu
