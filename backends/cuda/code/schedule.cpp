#include <cornu/backends/cuda/code/piece.h>
#include <cornu/backends/cuda/code/schedule.h>

#include <algorithm>
#include <bit>

namespace cornu::cuda {
namespace {

/// Sixteen bytes of float32 is the widest access.
constexpr int64_t kPack = 4;
/// A smaller nest has more use for threads than for wide accesses.
constexpr int64_t kFewestPacked = 1024;
constexpr int64_t kWarp = 32;
/// A thread of a reduction takes at least so many terms, and splitting one stops at so many blocks.
constexpr int64_t kFewestTerms = 4;
constexpr int64_t kMostSplitBlocks = 512;

bool is_reduced(const kernel::Layout::Axis& axis) { return axis.stride == 0 && axis.size > 1; }

void share_out(Pass& pass, const Ints& loops, bool may_split) {
  for (size_t loop = 0; loop < loops.size(); ++loop) {
    (pass.reduced[loop] ? pass.terms : pass.outputs) *= loops[loop] / (loop + 1 == loops.size() ? pass.pack : 1);
  }
  const auto power_of_two = [](int64_t count) {
    return static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(count)));
  };
  const int64_t useful = power_of_two(divide_up(pass.terms, kFewestTerms));
  const int64_t needed = power_of_two(divide_up(kResidentBlocks * kBlockThreads, pass.outputs));
  // So many neighbours read a whole line of the cache.
  const int64_t line = kWarp / pass.pack;
  if (pass.reduced.back()) {
    pass.parts = std::min(useful, std::max(needed, kWarp));
    if (pass.terms >= line) pass.parts = std::max(pass.parts, line);
    if (pass.parts > kWarp) pass.parts = pass.parts >= kBlockThreads / 2 ? kBlockThreads : kWarp;
  } else {
    pass.parts = std::min({useful, needed, kBlockThreads / std::min(line, power_of_two(pass.outputs))});
    if (pass.parts > 1) pass.step = kBlockThreads / pass.parts;
  }
  const int64_t blocks = divide_up(pass.outputs * pass.parts, kBlockThreads);
  const int64_t splits = std::min(pass.terms / (pass.parts * kFewestTerms), kMostSplitBlocks / blocks);
  if (may_split && splits >= 4) pass.splits = splits;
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
