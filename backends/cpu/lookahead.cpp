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

/// What the calls after this one read, up to the next that can fetch, and as far as it fits in `room`.
std::vector<Routine::Upcoming> operands_after(const plan::Stage& stage, size_t index, size_t room) {
  std::vector<Routine::Upcoming> upcoming;
  std::set<plan::ArrayId> used;
  for (size_t i = index; i < stage.calls.size(); ++i) {
    const plan::Call& call = stage.calls[i];
    for (const plan::Operand& operand : call.operands) {
      const size_t bytes = operand.bytes / (operand.row_stride != 0 ? std::min(stage.tiles, call.units) : 1);
      const bool is_compact = operand.row_stride == 0 ? !call.nest : operand.sliced;
      if (!used.insert(operand.array).second || i == index || operand.writes() || !is_compact) continue;
      if (bytes < kLeastToLookAhead || bytes > room || upcoming.size() == Lookahead::kMostRuns) continue;
      upcoming.push_back({&call, &operand});
      room -= bytes;
    }
    if (i > index && routine_of(call).can_look_ahead()) break;
  }
  return upcoming;
}

}  // namespace

void plan_lookahead(const plan::Plan& plan, size_t cache_bytes) {
  size_t given = 0;
  for (const plan::Array& array : plan.arrays) given += array.kind == plan::Array::Kind::Bound ? array.bytes() : 0;
  if (!plan::outgrows_caches(given, cache_bytes)) return;  // Asking would cost more than it saves.
  plan::for_each_stage(plan.stages, [&](const plan::Stage& stage) {
    if (stage.calls[0].control) return;
    for (size_t i = 0; i < stage.calls.size(); ++i) {
      Routine& routine = routine_of(stage.calls[i]);
      if (routine.can_look_ahead()) routine.upcoming = operands_after(stage, i, cache_bytes / 2);
    }
  });
}

}  // namespace cornu::cpu
