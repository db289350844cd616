// How many threads, tiles and lots a stage is cut into.

#include <cornu/core/plan/steps.h>

#include <algorithm>
#include <bit>
#include <numeric>
#include <unordered_map>

namespace cornu::plan {
namespace {

ArrayId memory_behind(const Operand& operand, const Arrays& arrays) {
  return arrays[operand.array].same_as >= 0 ? arrays[operand.array].same_as : operand.array;
}

/// The tiles that each of `parts` threads needs, for these calls to find a tile's rows in the cache.
int64_t tiles_for_cache(std::span<const Call> calls, int parts, const Arrays& arrays, const Target& target) {
  std::unordered_map<ArrayId, size_t> by_rows;
  std::unordered_map<ArrayId, size_t> whole;
  for (const Call& call : calls) {
    if (call.units == 1) continue;
    for (const Operand& operand : call.operands) {
      size_t& bytes = (operand.row_stride != 0 ? by_rows : whole)[memory_behind(operand, arrays)];
      bytes = std::max(bytes, operand.bytes);
    }
  }
  const auto total = [](const auto& sizes) {
    return std::accumulate(sizes.begin(), sizes.end(), size_t{0},
                           [](size_t sum, const auto& entry) { return sum + entry.second; });
  };
  // Every tile walks over all that is shared, such as weights, so it must be large beside that.
  const size_t tile_bytes = std::max(target.cache_bytes, 2 * total(whole));
  return static_cast<int64_t>(1 + (total(by_rows) / parts / tile_bytes));
}

/// The calls, cut wherever no later one uses an earlier one's rows. Such runs have the cache one after the other.
std::vector<std::span<const Call>> separate_runs(std::span<const Call> calls, const Arrays& arrays) {
  std::unordered_map<ArrayId, size_t> last_use;
  for (size_t i = 0; i < calls.size(); ++i) {
    for (const Operand& operand : calls[i].operands) last_use[memory_behind(operand, arrays)] = i;
  }
  std::vector<std::span<const Call>> runs;
  for (size_t i = 0, first = 0, last = 0; i < calls.size(); ++i) {
    for (const Operand& operand : calls[i].operands) {
      if (operand.row_stride != 0) last = std::max(last, last_use[memory_behind(operand, arrays)]);
    }
    if (last > i) continue;
    runs.push_back(calls.subspan(first, i + 1 - first));
    first = i + 1;
  }
  return runs;
}

/// As many as the tiles allow, unless their copies of the shared sums would cost much time or memory.
int lots_for_each_thread(const Stage& stage, double cost, const Arrays& arrays) {
  constexpr int kMostLots = 4;
  constexpr size_t kMostCopiedBytes = size_t{8} << 20U;
  // A lot costs about this many cycles, and so many more for each byte of sums. All may add a hundredth to the stage.
  constexpr double kLotCost = 500;
  constexpr double kByteCost = 0.2;
  constexpr double kAllowedShare = 0.01;
  if (stage.parts == 1) return 1;
  size_t bytes = 1;
  for (const Call& call : stage.calls) {
    for (const Operand& operand : call.operands) bytes += operand.is_shared_sum() ? arrays[operand.array].bytes() : 0;
  }
  const double affordable = kAllowedShare * cost / stage.parts / (kLotCost + (kByteCost * static_cast<double>(bytes)));
  const int most =
      std::min(kMostLots, static_cast<int>(std::bit_width(static_cast<uint64_t>(stage.tiles / stage.parts))));
  return 1 + static_cast<int>(std::min(
                 {affordable, most - 1.0, static_cast<double>(kMostCopiedBytes) / static_cast<double>(bytes)}));
}

/// Calls that are cut at the same places.
struct TiledChain {
  std::vector<Call*> calls;
  int64_t units = 1;
  double unit_cost = 0;
};

/// Those with the costliest units come first.
std::vector<TiledChain> chains_of(Stage& stage, std::span<const size_t> numbers) {
  std::vector<TiledChain> chains;
  std::unordered_map<size_t, size_t> places;
  for (size_t i = 0; i < numbers.size(); ++i) {
    Call& call = stage.calls[i];
    const auto [place, is_new] = places.try_emplace(numbers[i], chains.size());
    if (is_new) chains.push_back({.units = call.units});
    chains[place->second].calls.push_back(&call);
    chains[place->second].unit_cost += call.cost / static_cast<double>(call.units);
  }
  std::ranges::stable_sort(chains, std::greater(), &TiledChain::unit_cost);
  return chains;
}

/// Where a chain's units don't divide evenly, the thread with the least work so far gets one of those left over.
void deal_spare_units(Stage& stage, const std::vector<TiledChain>& chains) {
  const int64_t parts = stage.parts;
  const int64_t each = stage.tiles / parts;
  std::vector<double> loads(parts);
  for (const TiledChain& chain : chains) {
    if (chain.units % parts == 0) continue;
    const int64_t idlest = std::ranges::min_element(loads) - loads.begin();
    for (Call* call : chain.calls) call->skew = (parts - 1 - (chain.units * idlest % parts)) * each;
    const auto start = [&](int64_t part) { return stage.first_unit(*chain.calls[0], part * each); };
    for (int64_t part = 0; part < parts; ++part) {
      loads[part] += chain.unit_cost * static_cast<double>(start(part + 1) - start(part));
    }
  }
}

}  // namespace

void cut_into_tiles(Stage& stage, std::span<const size_t> chains, const Arrays& arrays, const Target& target) {
  if (stage.calls.empty()) return;
  double cost = 0;
  int64_t units = 1;
  for (const Call& call : stage.calls) {
    cost += call.cost;
    units = std::max(units, call.units);
  }
  const std::vector<TiledChain> by_cost = chains_of(stage, chains);
  // Chains of few units can still keep many threads busy, side by side.
  const double pieces = std::max(static_cast<double>(units), cost / std::max(by_cost[0].unit_cost, 1.0));
  const double useful = std::min({cost / kThreadCost, pieces, static_cast<double>(target.threads)});
  stage.parts = std::max(1, static_cast<int>(useful));
  int64_t each = 1;
  for (const std::span<const Call> run : separate_runs(stage.calls, arrays)) {
    each = std::max(each, tiles_for_cache(run, stage.parts, arrays, target));
  }
  // All runs are cut alike, so what one of them shares among its tiles limits the others too.
  each = std::min(each, tiles_for_cache(stage.calls, stage.parts, arrays, target));
  stage.tiles = stage.parts * std::min(each, (units + stage.parts - 1) / stage.parts);
  stage.lots_each = lots_for_each_thread(stage, cost, arrays);
  deal_spare_units(stage, by_cost);
}

}  // namespace cornu::plan
