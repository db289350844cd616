// Forming stages. Calls joined by tile-wise edges make a *chain*: they share a stage and are cut at the same places.

#include <cornu/core/plan/steps.h>

#include <algorithm>
#include <numeric>
#include <queue>
#include <ranges>
#include <set>
#include <unordered_map>

namespace cornu::plan {
namespace {

/// A call on its own is cut at multiples of this many rows if it can be, so that its vectors stay whole.
constexpr int64_t kVectorRows = 16;

class Stager {
 public:
  Stager(CallGraph graph, const Arrays& arrays, const Target& target)
      : graph_(std::move(graph)), calls_(graph_.calls), arrays_(arrays), target_(target), after_(calls_.size()) {
    for (size_t i = 0; i < calls_.size(); ++i) {
      for (const CallGraph::Edge& edge : graph_.before[i]) after_[edge.from].push_back({i, edge.by_tile});
    }
  }

  Block run() {
    sort_calls();
    // All of the state changes in the last stage, so that an optimizer adds no barriers.
    const int last = place_early(place_early(0));
    for (int level = last - 1; level >= 0; --level) sink_chains(level);

    std::vector<std::vector<size_t>> levels(last + 1);
    for (const size_t call : order_) levels[chain_of(call).level].push_back(call);
    Block block;
    for (const std::vector<size_t>& level : levels) add_level(level, block);
    for (Stage& stage : block) {
      for (Call& call : stage.calls) {
        if (stage.tiles == 1) call.units = 1;
        if (!call.nest) continue;
        if (call.nest->loops.size() == 1) call.nest->row_multiple = std::gcd(call.rows / call.units, kVectorRows);
        call.routine = target_.lower_nest(*call.nest);
      }
    }
    return block;
  }

 private:
  struct Chain {
    std::vector<size_t> members;
    int level = 0;
    int64_t units = 1;
    double cost = 0;
  };

  Chain& chain_of(size_t call) { return chains_[chain_[call]]; }

  /// An order that respects the edges and otherwise keeps the calls' own.
  void sort_calls() {
    std::priority_queue<size_t, std::vector<size_t>, std::greater<>> ready;
    std::vector<size_t> waiting(calls_.size());
    for (size_t i = 0; i < calls_.size(); ++i) {
      waiting[i] = graph_.before[i].size();
      if (waiting[i] == 0) ready.push(i);
    }
    while (!ready.empty()) {
      order_.push_back(ready.top());
      ready.pop();
      for (const CallGraph::Edge& edge : after_[order_.back()]) {
        if (--waiting[edge.from] == 0) ready.push(edge.from);
      }
    }
  }

  /// Makes one chain of several, unless that would leave real work with too few places to cut it.
  bool try_join(const std::set<size_t>& chains, int level) {
    int64_t units = 0;
    for (const size_t chain : chains) units = std::gcd(units, chains_[chain].units);
    const auto suffers = [&](size_t chain) {
      return units < chains_[chain].units && units < std::max(8, target_.threads) && chains_[chain].cost > kThreadCost;
    };
    if (std::ranges::any_of(chains, suffers)) return false;

    const size_t largest = std::ranges::max(chains, {}, [&](size_t chain) { return chains_[chain].members.size(); });
    Chain& joined = chains_[largest];
    for (const size_t chain : chains) {
      if (chain == largest) continue;
      for (const size_t member : chains_[chain].members) chain_[member] = largest;
      joined.members.insert(joined.members.end(), chains_[chain].members.begin(), chains_[chain].members.end());
      joined.cost += chains_[chain].cost;
      chains_[chain].members.clear();
    }
    joined.units = units;
    joined.level = level;
    return true;
  }

  /// Puts each call at the first level that its edges allow, and returns the last level.
  int place_early(int commit_level) {
    chains_.assign(calls_.size(), {});
    chain_.resize(calls_.size());
    int last = 0;
    for (const size_t call : order_) {
      int level = graph_.commits[call] ? commit_level : 0;
      for (const auto& [from, by_tile] : graph_.before[call])
        level = std::max(level, chain_of(from).level + (by_tile ? 0 : 1));
      std::set<size_t> neighbours{call};
      for (const CallGraph::Edge& edge : graph_.before[call]) {
        if (chain_of(edge.from).level == level) neighbours.insert(chain_[edge.from]);
      }
      chain_[call] = call;
      chains_[call] = {{call}, level + 1, calls_[call].rows, calls_[call].cost};
      try_join(neighbours, level);
      last = std::max(last, chain_of(call).level);
    }
    return last;
  }

  /// Whether running the chain later keeps no more memory alive than running it now.
  bool grows_memory(size_t chain) const {
    std::unordered_map<ArrayId, bool> written;
    for (const size_t member : chains_[chain].members) {
      for (const Operand& operand : calls_[member].operands) written[operand.array] |= operand.writes();
    }
    int64_t growth = 0;
    for (const auto& [array, is_written] : written) {
      if (arrays_[array].kind != Array::Kind::Temporary) continue;
      growth += static_cast<int64_t>(arrays_[array].bytes()) * (is_written ? 1 : -1);
    }
    return growth >= 0;
  }

  /// Moves chains down to their first consumer, so that what they make need not wait in memory.
  void sink_chains(int level) {
    for (size_t chain = 0; chain < chains_.size(); ++chain) {
      if (chains_[chain].members.empty() || chains_[chain].level != level) continue;
      std::vector<CallGraph::Edge> exits;
      for (const size_t member : chains_[chain].members) {
        std::ranges::copy_if(after_[member], std::back_inserter(exits),
                             [&](const auto& edge) { return chain_[edge.from] != chain; });
      }
      if (exits.empty() || calls_[chain].collective) continue;
      const auto latest_for = [&](const CallGraph::Edge& edge) {
        return chain_of(edge.from).level - (edge.by_tile ? 0 : 1);
      };
      const int latest = latest_for(std::ranges::min(exits, {}, latest_for));
      if (latest <= level || !grows_memory(chain)) continue;
      std::set<size_t> neighbours{chain};
      for (const CallGraph::Edge& edge : exits) {
        if (chain_of(edge.from).level == latest) neighbours.insert(chain_[edge.from]);
      }
      if (!try_join(neighbours, latest)) chains_[chain].level = latest - 1;
    }
  }

  size_t bytes_committed(const std::vector<size_t>& level) const {
    size_t bytes = 0;
    for (const size_t call : level) {
      for (const Operand& operand : calls_[call].operands)
        bytes += graph_.commits[call] && operand.writes() ? operand.bytes : 0;
    }
    return bytes;
  }

  /// Nests that nothing in the stage waits for join other nests, so that they add no kernel. But if the state outgrows
  /// the caches, a large update follows its gradient at once, while that is still there.
  std::vector<size_t> arranged(const std::vector<size_t>& level) {
    const bool hurries = outgrows_caches(bytes_committed(level), target_.cache_bytes);
    std::vector<size_t> calls;
    std::vector<size_t> loners;
    std::vector<size_t> commits;
    for (const size_t call : level) {
      if (calls_[call].needs_own_stage()) continue;
      const bool alone = calls_[call].nest && chain_of(call).members.size() == 1;
      if (hurries && graph_.commits[call] && !alone && chain_of(call).cost > kThreadCost) {
        const auto in_chain = [&](size_t other) { return chain_[other] == chain_[call]; };
        const auto after = std::ranges::find_if(std::views::reverse(calls), in_chain).base();
        calls.insert(after == calls.begin() ? calls.end() : after, call);
      } else if (graph_.commits[call]) {
        commits.push_back(call);
      } else {
        (alone ? loners : calls).push_back(call);
      }
    }
    calls.insert(calls.end(), commits.begin(), commits.end());
    auto after_nest = calls.end();
    while (after_nest != calls.begin() && !calls_[*(after_nest - 1)].nest) --after_nest;
    calls.insert(after_nest == calls.begin() ? calls.end() : after_nest, loners.begin(), loners.end());
    return calls;
  }

  void add_level(const std::vector<size_t>& level, Block& block) {
    const std::vector<size_t> plain = arranged(level);
    Calls controls;
    for (const size_t call : level) {
      // A sum across ranks starts before the level's work, and so travels beside it.
      if (calls_[call].collective) {
        block.emplace_back().calls.push_back(std::move(calls_[call]));
      } else if (calls_[call].control) {
        controls.push_back(std::move(calls_[call]));
      }
    }
    Stage stage;
    std::vector<size_t> chains;
    for (const size_t call : plain) {
      const int64_t units = chain_of(call).units;
      const bool plenty = units % kVectorRows == 0 && units / kVectorRows >= int64_t{16} * target_.threads;
      calls_[call].units = plenty ? units / kVectorRows : units;
      stage.calls.push_back(std::move(calls_[call]));
      chains.push_back(chain_[call]);
    }
    cut_into_tiles(stage, chains, arrays_, target_);

    // One tile needs no barrier, so such stages run on as one.
    if (stage.tiles == 1 && !block.empty() && block.back().tiles == 1 && !block.back().calls[0].needs_own_stage()) {
      std::ranges::move(stage.calls, std::back_inserter(block.back().calls));
    } else if (!stage.calls.empty()) {
      block.push_back(std::move(stage));
    }
    for (Call& control : controls) block.emplace_back().calls.push_back(std::move(control));
  }

  CallGraph graph_;
  Calls& calls_;
  const Arrays& arrays_;
  const Target& target_;
  /// The edges reversed: `from` is the call that follows.
  std::vector<std::vector<CallGraph::Edge>> after_;
  std::vector<size_t> order_;
  std::vector<size_t> chain_;
  std::vector<Chain> chains_;
};

}  // namespace

Block form_stages(CallGraph graph, const Arrays& arrays, const Target& target) {
  return Stager(std::move(graph), arrays, target).run();
}

}  // namespace cornu::plan
