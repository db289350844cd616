#include <cornu/backends/cuda/arrange.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

namespace cornu::cuda {
namespace {

/// Estimates of what one more kernel costs beyond the time of its blocks, and of a library's call.
constexpr double kLaunchMicros = 1.5;
constexpr double kCallMicros = 8;
constexpr size_t kTurnsAhead = 6;
/// A kernel takes as many registers as its greediest piece, and compiles all of them.
constexpr size_t kMostKinds = 8;
constexpr size_t kLongestChain = 24;
constexpr int64_t kMostMergedBlocks = int64_t{1} << 30U;

/// For each task, earlier ones that it must follow. Those that follow from the others may be left out.
std::vector<std::vector<size_t>> find_predecessors(std::span<const Task> tasks) {
  struct Touch {
    const Place* place;
    size_t task;
    bool writes;
  };
  std::vector<std::vector<size_t>> before(tasks.size());
  std::map<size_t, std::vector<Touch>> slots;
  for (size_t i = 0; i < tasks.size(); ++i) {
    for (const bool writes : {false, true}) {
      for (const Place& place : writes ? tasks[i].footprint->writes : tasks[i].footprint->reads) {
        std::vector<Touch>& touches = slots[place.address.slot];
        std::erase_if(touches, [&](const Touch& earlier) {
          const Place& other = *earlier.place;
          if (!(writes || earlier.writes) || !place.overlaps(other)) return false;
          if (writes && earlier.writes && place.pieced >= 0 && place.pieced == other.pieced) return false;
          if (earlier.task != i) before[i].push_back(earlier.task);
          return writes && place.pieced < 0 && place.first <= other.first && other.end <= place.end;
        });
        touches.push_back({&place, i, writes});
      }
    }
  }
  return before;
}

/// Whether one kernel can hold the chains, and none is starved by another's need of registers.
bool fit_together(std::span<const Chain* const> chains) {
  std::set<std::string_view> plain;
  size_t joined = 0;
  size_t words = 1;
  int64_t resident = kResidentBlocks;
  for (const Chain* chain : chains) {
    joined += chain->pieces.size() > 1 ? 1 : 0;
    if (chain->pieces.size() == 1) plain.insert(chain->pieces[0]->code);
    words += 1 + chain->argument_count();
    resident = std::min(resident, chain->resident());
  }
  if (plain.size() + joined > kMostKinds || words > kMostArguments) return false;
  int64_t blocks = 0;
  for (const Chain* chain : chains) {
    blocks += chain->blocks();
    if (chain->resident() > 2 * resident && chain->blocks() > 2 * resident) return false;
  }
  return blocks <= kMostMergedBlocks;
}

class Arranger {
 public:
  explicit Arranger(std::span<const Task> tasks)
      : tasks_(tasks), before_(find_predecessors(tasks)), turn_of_(tasks.size()) {}

  std::vector<Turn> run() {
    for (const size_t task : most_urgent_first()) place(task);
    return std::move(turns_);
  }

 private:
  Chain chain_of(size_t task) const { return {{tasks_[task].piece}, tasks_[task].piece->shares}; }

  /// By the time from a task's start to the end of all that follows it. So the longest path gets its turns first, and
  /// the rest finds room beside it.
  std::vector<size_t> most_urgent_first() const {
    std::vector<double> rest(tasks_.size());
    for (size_t task = tasks_.size(); task-- > 0;) {
      rest[task] += tasks_[task].piece != nullptr ? chain_of(task).micros() : kCallMicros;
      for (const size_t earlier : before_[task]) rest[earlier] = std::max(rest[earlier], rest[task]);
    }
    std::vector<size_t> order(tasks_.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater(), [&](size_t task) { return rest[task]; });
    return order;
  }

  void place(size_t task) {
    size_t earliest = 0;
    for (const size_t earlier : before_[task]) earliest = std::max(earliest, turn_of_[earlier] + 1);
    if (tasks_[task].piece != nullptr) {
      if (earliest > 0 && try_chain(task, earliest - 1, 0)) return;
      // Waiting for a later kernel holds back all that follows, so it is only for the next few.
      const size_t end = std::min<size_t>(turns_.size(), earliest + kTurnsAhead);
      for (size_t turn = earliest; turn < end; ++turn) {
        if (try_beside(task, turn)) return;
      }
      if (earliest > 0 && try_chain(task, earliest - 1, kLaunchMicros + chain_of(task).micros())) return;
      for (size_t turn = end; turn < turns_.size(); ++turn) {
        if (try_beside(task, turn)) return;
      }
    }
    turn_of_[task] = turns_.size();
    turns_.push_back({{{task}}});
    if (tasks_[task].piece != nullptr) turns_.back().chains.push_back(chain_of(task));
  }

  bool try_beside(size_t task, size_t position) {
    Turn& turn = turns_[position];
    if (turn.chains.empty()) return false;
    const Chain own = chain_of(task);
    std::vector<const Chain*> all{&own};
    for (const Chain& chain : turn.chains) all.push_back(&chain);
    if (!fit_together(all)) return false;
    turn.chains.push_back(own);
    turn.tasks.push_back({task});
    turn_of_[task] = position;
    return true;
  }

  /// Makes one chain of the task and those in the turn that it follows, if the turn gets at most `allowed` longer.
  bool try_chain(size_t task, size_t position, double allowed) {
    Turn& turn = turns_[position];
    if (turn.chains.empty()) return false;
    Turn changed{{{}}, {{}}};
    double micros = 0;
    bool by_shares = true;
    for (size_t i = 0; i < turn.chains.size(); ++i) {
      const Chain& chain = turn.chains[i];
      micros = std::max(micros, chain.micros());
      Conflict conflict = Conflict::None;
      for (const Piece* piece : chain.pieces) {
        conflict = std::max(conflict, conflict_between(piece->footprint, *tasks_[task].footprint));
      }
      by_shares = by_shares && conflict != Conflict::Whole;
      if (conflict == Conflict::None) {
        changed.chains.push_back(chain);
        changed.tasks.push_back(turn.tasks[i]);
      } else {
        changed.chains[0].append(chain);
        changed.tasks[0].insert(changed.tasks[0].end(), turn.tasks[i].begin(), turn.tasks[i].end());
      }
    }
    Chain& longer = changed.chains[0];
    longer.append(chain_of(task));
    changed.tasks[0].push_back(task);
    if (!by_shares) longer.shares = 1;
    if (longer.pieces.size() > kLongestChain || longer.micros() > micros + allowed) return false;
    std::vector<const Chain*> all;
    for (const Chain& chain : changed.chains) all.push_back(&chain);
    if (!fit_together(all)) return false;
    turn = std::move(changed);
    turn_of_[task] = position;
    return true;
  }

  std::span<const Task> tasks_;
  std::vector<std::vector<size_t>> before_;
  std::vector<size_t> turn_of_;
  std::vector<Turn> turns_;
};

}  // namespace

std::vector<Turn> arrange(std::span<const Task> tasks) { return Arranger(tasks).run(); }

}  // namespace cornu::cuda
