#include <cornu/backends/cuda/code/piece.h>
#include <cornu/backends/cuda/code/schedule.h>

#include <algorithm>

namespace cornu::cuda {
namespace {

/// Sixteen bytes of float32 is the widest access.
constexpr int64_t kPack = 4;
/// A smaller nest has more use for threads than for wide accesses.
constexpr int64_t kFewestPacked = 1024;
/// Enough to fill the largest cards.
constexpr int64_t kEnoughBlocks = 1024;
/// Fewer terms than this for each thread are not worth sharing out.
constexpr int64_t kFewestTerms = 16;
constexpr int64_t kWarp = 32;

bool is_reduced(const kernel::Layout::Axis& axis) { return axis.stride == 0 && axis.size > 1; }

void share_out(Pass& pass, const Ints& loops, bool may_split) {
  for (size_t loop = 0; loop < loops.size(); ++loop) {
    (pass.reduced[loop] ? pass.terms : pass.outputs) *= loops[loop] / (loop + 1 == loops.size() ? pass.pack : 1);
  }
  const auto fills_card = [&](int64_t parts) { return pass.outputs * parts >= kEnoughBlocks * kBlockThreads; };
  if (pass.reduced.back()) {
    const bool long_rows = pass.terms >= kWarp * kFewestTerms && !fills_card(kWarp);
    pass.parts = long_rows ? kBlockThreads : pass.terms > 2 * kWarp ? kWarp : pass.terms > kFewestTerms ? 8 : 1;
  } else if (pass.terms > kFewestTerms && !fills_card(1)) {
    pass.step = pass.outputs == 1 ? 1 : pass.outputs <= 4 ? 4 : kWarp;
    pass.parts = kBlockThreads / pass.step;
  }
  const int64_t blocks = divide_up(pass.outputs * pass.parts, kBlockThreads);
  const int64_t useful = std::min(pass.terms / (pass.parts * kFewestTerms), kEnoughBlocks / blocks);
  if (may_split && useful >= 4) pass.splits = useful;
}

}  // namespace

bool reduces(const kernel::Instruction& write) {
  return write.kind == kernel::Instruction::Kind::Accumulate && std::ranges::any_of(write.layout.axes, is_reduced);
}

std::vector<Pass> schedule(const kernel::LoopNest& nest, bool may_split) {
  std::vector<Pass> passes;
  std::vector<int> stores;
  for (int i = 0; i < std::ssize(nest.body); ++i) {
    const kernel::Instruction& instruction = nest.body[i];
    if (!instruction.writes()) continue;
    if (!reduces(instruction)) {
      stores.push_back(i);
      continue;
    }
    std::vector<bool> reduced;
    for (const kernel::Layout::Axis& axis : instruction.layout.axes) reduced.push_back(is_reduced(axis));
    const auto same = std::ranges::find(passes, reduced, &Pass::reduced);
    (same != passes.end() ? *same : passes.emplace_back(Pass{.reduced = reduced})).writes.push_back(i);
  }
  if (passes.empty()) passes.push_back({.reduced = std::vector<bool>(nest.loops.size())});
  passes.back().writes.insert(passes.back().writes.end(), stores.begin(), stores.end());
  for (Pass& pass : passes) {
    pass.pack = nest.size() >= kFewestPacked && nest.loops.back() % kPack == 0 ? kPack : 1;
    share_out(pass, nest.loops, may_split);
  }
  return passes;
}

}  // namespace cornu::cuda
