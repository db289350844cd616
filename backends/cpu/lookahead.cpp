#include <cornu/backends/cpu/lookahead.h>
#include <cornu/backends/cpu/routine.h>
#include <cornu/core/plan/target.h>

#include <algorithm>
#include <set>

namespace cornu::cpu {
namespace {

/// The processor finds less than this by itself, soon enough.
constexpr size_t kLeastToLookAhead = 4096;

Routine& routine_of(const plan::Call& call) { return static_cast<Routine&>(*call.routine); }

/// Collects what the calls after one read, up to the next that can fetch, and as far as it fits in `room`.
class Scout {
 public:
  Scout(const plan::Plan& plan, size_t room) : plan_(plan), room_(room) {}

  std::vector<Routine::Upcoming> after(std::span<const plan::Stage> stages, size_t index) {
    const plan::Stage& first = stages[0];
    for (const plan::Operand& operand : first.calls[index].operands) used_.insert(operand.array);
    for (const plan::Stage& stage : stages) {
      if (stage.calls[0].needs_own_stage()) break;
      if (stage.parts == 1 && first.parts > 1) continue;  // It is over in a moment.
      // In a stage that is cut alike, the same thread has the same tile.
      if (stage.parts != first.parts || stage.tiles != first.tiles) break;
      for (const plan::Call& call : std::span(stage.calls).subspan(&stage == &first ? index + 1 : 0)) {
        for (const plan::Operand& operand : call.operands) {
          // After a barrier, a temporary may be one that another thread has yet to write.
          const bool is_ready = &stage == &first || plan_.arrays[operand.array].kind == plan::Array::Kind::Bound;
          if (used_.insert(operand.array).second && is_ready && !operand.writes()) add(stage, call, operand);
        }
        if (routine_of(call).can_look_ahead()) return upcoming_;
      }
    }
    return upcoming_;
  }

 private:
  void add(const plan::Stage& stage, const plan::Call& call, const plan::Operand& operand) {
    const size_t bytes = operand.bytes / (operand.row_stride != 0 ? std::min(stage.tiles, call.units) : 1);
    const bool is_compact = operand.row_stride == 0 ? !call.nest : operand.sliced;
    if (!is_compact || bytes < kLeastToLookAhead || bytes > room_ || upcoming_.size() == Lookahead::kMostRuns) return;
    upcoming_.push_back({&call, &operand});
    room_ -= bytes;
  }

  const plan::Plan& plan_;
  size_t room_;
  std::set<plan::ArrayId> used_;
  std::vector<Routine::Upcoming> upcoming_;
};

void look_ahead_in(const plan::Block& block, const plan::Plan& plan, size_t room) {
  for (size_t position = 0; position < block.size(); ++position) {
    const std::vector<plan::Call>& calls = block[position].calls;
    if (calls[0].control) {
      for (const plan::Block& inner : calls[0].control->blocks) look_ahead_in(inner, plan, room);
      continue;
    }
    for (size_t i = 0; i < calls.size(); ++i) {
      Routine& routine = routine_of(calls[i]);
      if (routine.can_look_ahead()) routine.upcoming = Scout(plan, room).after(std::span(block).subspan(position), i);
    }
  }
}

}  // namespace

void plan_lookahead(const plan::Plan& plan, size_t cache_bytes) {
  size_t given = 0;
  for (const plan::Array& array : plan.arrays) given += array.kind == plan::Array::Kind::Bound ? array.bytes() : 0;
  if (!plan::outgrows_caches(given, cache_bytes)) return;  // Asking would cost more than it saves.
  look_ahead_in(plan.stages, plan, cache_bytes / 2);
}

}  // namespace cornu::cpu
