// Which call must run before which.

#include <cornu/core/plan/steps.h>

#include <algorithm>
#include <unordered_map>
#include <utility>

namespace cornu::plan {
namespace {

/// Below this size a copy at the end is cheaper than making a value's readers wait for the checks.
constexpr size_t kCheapCopyBytes = 4096;

bool slices(const Call& call, ArrayId array) {
  return std::ranges::all_of(call.operands,
                             [&](const Operand& operand) { return operand.array != array || operand.sliced; });
}

/// Whether the call reads `state` only at the very elements of `next` that it is about to write.
bool can_overwrite(const Call& call, const Update& update, const Arrays& arrays) {
  if (call.control) return false;
  if (std::ranges::count(call.operands, update.state, &Operand::array) == 0) return true;
  if (!call.nest || call.nest->size() != arrays[update.state].size) return false;
  const Ints dense = dense_strides(call.nest->loops);
  return std::ranges::all_of(call.nest->body, [&](const kernel::Instruction& instruction) {
    if (instruction.operand < 0) return true;
    const Operand& operand = call.operands[instruction.operand];
    if (operand.array != update.state && operand.array != update.next) return true;
    return operand.use != Use::Accumulate && operand.offset == 0 &&
           (call.nest->size() == 1 ||
            std::ranges::equal(instruction.layout.axes, dense, {}, &kernel::Layout::Axis::stride));
  });
}

class InPlace {
 public:
  InPlace(CallGraph& graph, Arrays& arrays) : graph_(graph), arrays_(arrays), after_(graph.calls.size()) {
    for (size_t i = 0; i < graph.calls.size(); ++i) {
      for (const CallGraph::Edge& edge : graph.before[i]) after_[edge.from].push_back(i);
      for (const Operand& operand : graph.calls[i].operands) {
        std::vector<size_t>& users = (operand.writes() ? writers_ : readers_)[operand.array];
        if (users.empty() || users.back() != i) users.push_back(i);
      }
      if (graph.calls[i].checks) checks_.push_back(i);
    }
  }

  void run(const std::vector<Update>& updates) {
    std::vector<size_t> changers;
    for (const Update& update : updates) {
      const bool direct = is_direct(update);
      const size_t changer = direct ? writers_[update.next][0] : add_copy(update);
      if (direct) {
        arrays_[update.next].kind = Array::Kind::Alias;
        arrays_[update.next].same_as = update.state;
      }
      const bool sliced = slices(graph_.calls[changer], direct ? update.next : update.state);
      for (const size_t reader : readers_[update.state]) {
        if (reader != changer) add_edge(reader, changer, sliced && slices(graph_.calls[reader], update.state));
      }
      for (const size_t check : checks_) add_edge(check, changer, false);
      changers.push_back(changer);
    }
    graph_.commits.resize(graph_.calls.size());
    for (const size_t changer : changers) graph_.commits[changer] = after_[changer].empty();
  }

 private:
  void add_edge(size_t from, size_t to, bool by_tile) {
    graph_.before[to].push_back({from, by_tile});
    after_[from].push_back(to);
  }

  bool is_direct(const Update& update) {
    const std::vector<size_t>& writers = writers_[update.next];
    if (writers.size() != 1 || !can_overwrite(graph_.calls[writers[0]], update, arrays_)) return false;
    if (after_[writers[0]].empty()) return true;
    if (!checks_.empty() && arrays_[update.state].bytes() <= kCheapCopyBytes) return false;

    // Nothing that follows the writer may be a check, or need the old value.
    std::vector<bool> seen(graph_.calls.size());
    for (std::vector<size_t> open = after_[writers[0]]; !open.empty();) {
      const size_t call = open.back();
      open.pop_back();
      if (seen[call]) continue;
      seen[call] = true;
      if (graph_.calls[call].checks || std::ranges::count(readers_[update.state], call) != 0) return false;
      open.insert(open.end(), after_[call].begin(), after_[call].end());
    }
    return true;
  }

  size_t add_copy(const Update& update) {
    const size_t copy = graph_.calls.size();
    graph_.calls.push_back(copy_call(update.next, update.state, arrays_));
    set_loops(graph_.calls[copy], arrays_);
    graph_.before.emplace_back();
    after_.emplace_back();
    for (const size_t writer : writers_[update.next]) {
      add_edge(writer, copy, slices(graph_.calls[writer], update.next) && slices(graph_.calls[copy], update.next));
    }
    return copy;
  }

  CallGraph& graph_;
  Arrays& arrays_;
  std::vector<std::vector<size_t>> after_;
  std::unordered_map<ArrayId, std::vector<size_t>> readers_;
  std::unordered_map<ArrayId, std::vector<size_t>> writers_;
  std::vector<size_t> checks_;
};

/// A check that fails must leave every rank after the same sums, so it keeps its place among them.
void fence_checks(CallGraph& graph) {
  std::vector<size_t> checks;
  std::optional<size_t> collective;
  for (size_t i = 0; i < graph.calls.size(); ++i) {
    if (graph.calls[i].checks) {
      checks.push_back(i);
      if (collective) graph.before[i].push_back({*collective, false});
    } else if (graph.calls[i].collective) {
      for (const size_t check : std::exchange(checks, {})) graph.before[i].push_back({check, false});
      collective = i;
    }
  }
}

}  // namespace

std::vector<std::vector<size_t>> producers_of(const Calls& calls, const Arrays& arrays) {
  std::vector<std::vector<size_t>> producers(calls.size());
  std::unordered_map<ArrayId, std::vector<size_t>> writers;
  for (size_t i = 0; i < calls.size(); ++i) {
    for (const Operand& operand : calls[i].operands) {
      if (operand.writes() && arrays[operand.array].pieced && !calls[i].control) continue;
      const std::vector<size_t>& earlier = writers[operand.array];
      producers[i].insert(producers[i].end(), earlier.begin(), earlier.end());
    }
    std::ranges::sort(producers[i]);
    producers[i].erase(std::unique(producers[i].begin(), producers[i].end()), producers[i].end());
    for (const Operand& operand : calls[i].operands) {
      if (operand.writes()) writers[operand.array].push_back(i);
    }
  }
  return producers;
}

CallGraph order_calls(Calls calls, const Arrays& arrays) {
  const std::vector<std::vector<size_t>> producers = producers_of(calls, arrays);
  CallGraph graph{std::move(calls), {}, {}};
  graph.before.resize(producers.size());
  for (size_t i = 0; i < producers.size(); ++i) {
    const Call& call = graph.calls[i];
    for (const size_t from : producers[i]) {
      const bool by_tile = std::ranges::all_of(graph.calls[from].operands, [&](const Operand& written) {
        return !written.writes() || std::ranges::count(call.operands, written.array, &Operand::array) == 0 ||
               (written.sliced && slices(call, written.array));
      });
      graph.before[i].push_back({from, by_tile && !call.control && !graph.calls[from].control});
    }
  }
  fence_checks(graph);
  return graph;
}

void update_in_place(CallGraph& graph, const std::vector<Update>& updates, Arrays& arrays) {
  InPlace(graph, arrays).run(updates);
}

}  // namespace cornu::plan
