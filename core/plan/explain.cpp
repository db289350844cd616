#include <cornu/core/format.h>
#include <cornu/core/plan/plan.h>

namespace cornu::plan {
namespace {

bool starts_kernel(const Stage& stage, size_t i) { return stage.calls[i].nest && (i == 0 || !stage.calls[i - 1].nest); }

void print_block(const Block& block, const std::string& indent, std::string& text) {
  for (const Stage& stage : block) {
    if (const Control* control = stage.calls[0].control.get()) {
      text += control->is_loop() ? strformat("{}repeat {} times{}:\n", indent, control->length,
                                             control->by_tile ? ", with no barrier" : "")
                                 : indent + "if:\n";
      print_block(control->blocks[0], indent + "  ", text);
      if (control->is_loop()) continue;
      text += indent + "else:\n";
      print_block(control->blocks[1], indent + "  ", text);
      continue;
    }
    text += strformat("{}stage, threads: {}, tiles: {}{}\n", indent, stage.parts, stage.tiles,
                      stage.lots_each > 1 ? strformat(" in {} lots", stage.lots()) : "");
    for (size_t i = 0; i < stage.calls.size(); ++i) {
      const Call& call = stage.calls[i];
      const std::string_view nest_label = starts_kernel(stage, i) ? "kernel" : "";
      text += strformat("{}  {:8}{}{}{}\n", indent, call.nest ? nest_label : "library", call.routine->describe(),
                        call.scope.empty() ? "" : "  # ", call.scope);
    }
  }
}

}  // namespace

void for_each_stage(const Block& block, FunctionRef<void(const Stage&)> visit) {
  for (const Stage& stage : block) {
    visit(stage);
    if (!stage.calls[0].control) continue;
    for (const Block& inner : stage.calls[0].control->blocks) for_each_stage(inner, visit);
  }
}

ProgramStats stats_of(const Plan& plan) {
  ProgramStats stats;
  stats.arena_bytes = static_cast<int64_t>(plan.arena_bytes);
  for_each_stage(plan.stages, [&](const Stage& stage) {
    stats.stages += stage.calls[0].control ? 0 : 1;
    for (size_t i = 0; i < stage.calls.size(); ++i) {
      stats.loops += stage.calls[i].nest ? 1 : 0;
      stats.kernels += starts_kernel(stage, i) ? 1 : 0;
      stats.library_calls += stage.calls[i].routine && !stage.calls[i].nest ? 1 : 0;
    }
  });
  return stats;
}

std::string to_string(const Plan& plan) {
  std::string text;
  print_block(plan.stages, "", text);
  const ProgramStats stats = stats_of(plan);
  return text + strformat("stages: {}, kernels: {}, loops: {}, library calls: {}, arena: {} bytes\n", stats.stages,
                          stats.kernels, stats.loops, stats.library_calls, stats.arena_bytes);
}

}  // namespace cornu::plan
