#include <cornu/core/plan/nest_builder.h>

#include <algorithm>
#include <set>
#include <unordered_map>

namespace cornu::plan {
namespace {

using kernel::Instruction;

/// Calls that become one. A group runs where its *leader*, whose position names it, stood.
struct Group {
  std::vector<size_t> members;
  kernel::LoopOrder order;
  size_t operands = 0;
};

class Fuser {
 public:
  Fuser(Calls calls, const Arrays& arrays)
      : calls_(std::move(calls)),
        arrays_(arrays),
        producers_(producers_of(calls_, arrays)),
        consumers_(calls_.size()),
        leader_(calls_.size()),
        groups_(calls_.size()) {
    for (size_t i = 0; i < calls_.size(); ++i) {
      for (const size_t producer : producers_[i]) consumers_[producer].push_back(i);
      for (const Operand& operand : calls_[i].operands) writers_[operand.array] += operand.writes() ? 1 : 0;
      leader_[i] = i;
      groups_[i] = {{i}, {}, calls_[i].operands.size()};
      if (!calls_[i].nest) continue;
      for (const Instruction& instruction : calls_[i].nest->body) groups_[i].order.include(instruction.layout);
    }
  }

  Calls run() {
    for (size_t i = calls_.size(); i-- > 0;) join_first_consumer(i);
    for (size_t i = 0; i < calls_.size(); ++i) {
      if (leader_[i] == i && calls_[i].nest) join_earlier_group(i);
    }
    Calls fused;
    for (size_t i = 0; i < calls_.size(); ++i) {
      if (leader_[i] != i) continue;
      fused.push_back(calls_[i].nest ? merged(i) : std::move(calls_[i]));
      if (fused.back().nest) set_loops(fused.back(), arrays_);
    }
    return fused;
  }

 private:
  int64_t size_of_nest(size_t call) const { return calls_[call].nest ? calls_[call].nest->loops[0] : -1; }
  ArrayId array_of(size_t call, const Instruction& instruction) const {
    return calls_[call].operands[instruction.operand].array;
  }
  /// Whether the instruction walks all of its array in order.
  bool is_plain(size_t call, const Instruction& instruction) const {
    return instruction.layout == kernel::Layout::dense(size_of_nest(call)) &&
           arrays_[array_of(call, instruction)].size == size_of_nest(call);
  }

  /// Whether the consumer needs each element only at the iteration at which the producer makes it.
  bool forwards(size_t producer, size_t consumer) const {
    if (!calls_[producer].nest || size_of_nest(producer) != size_of_nest(consumer)) return false;
    const Instruction& store = calls_[producer].nest->body.back();
    const ArrayId array = array_of(producer, store);
    return store.kind == Instruction::Kind::Store && is_plain(producer, store) && writers_.at(array) == 1 &&
           std::ranges::all_of(calls_[consumer].nest->body, [&](const Instruction& use) {
             return use.operand < 0 || array_of(consumer, use) != array || is_plain(consumer, use);
           });
  }

  /// Moves one group into another, unless the loops or the edges between them forbid it.
  bool try_merge(size_t from, size_t into) {
    Group& source = groups_[from];
    Group& target = groups_[into];
    if (size_of_nest(from) != size_of_nest(into) || source.operands + target.operands > kernel::kMaxOperands)
      return false;
    for (const size_t member : source.members) {
      for (const size_t other : producers_[member]) {
        if (leader_[other] == into && !forwards(other, member)) return false;
      }
      for (const size_t other : consumers_[member]) {
        if (leader_[other] == into && !forwards(member, other)) return false;
      }
    }
    kernel::LoopOrder order = target.order;
    order.include(source.order);
    if (!order.is_possible()) return false;

    for (const size_t member : source.members) leader_[member] = into;
    target.members.insert(target.members.end(), source.members.begin(), source.members.end());
    target.order = std::move(order);
    target.operands += source.operands;
    return true;
  }

  /// Every other consumer runs later still, so this can make no cycle.
  void join_first_consumer(size_t call) {
    if (!calls_[call].nest || consumers_[call].empty()) return;
    size_t first = calls_.size();
    for (const size_t consumer : consumers_[call]) first = std::min(first, leader_[consumer]);
    try_merge(call, first);
  }

  /// A group may move up as far as its last producer.
  void join_earlier_group(size_t group) {
    std::set<size_t> candidates;
    std::vector<ArrayId> reads;
    int64_t last_producer = -1;
    for (const size_t member : groups_[group].members) {
      for (const size_t producer : producers_[member]) {
        if (leader_[producer] != group)
          last_producer = std::max(last_producer, static_cast<int64_t>(leader_[producer]));
      }
      for (const Instruction& load : calls_[member].nest->body) {
        if (load.kind == Instruction::Kind::Load && is_plain(member, load)) reads.push_back(array_of(member, load));
      }
    }
    if (last_producer >= 0) candidates.insert(static_cast<size_t>(last_producer));
    for (const ArrayId array : reads) {
      // Sharing a scalar saves nothing, and could make one part of the step wait for another.
      if (arrays_[array].size > 1 && last_reader_.contains(array)) candidates.insert(last_reader_[array]);
    }
    for (const size_t candidate : candidates) {
      if (static_cast<int64_t>(candidate) >= last_producer && try_merge(group, candidate)) break;
    }
    for (const ArrayId array : reads) last_reader_[array] = leader_[group];
  }

  Call merged(size_t group) {
    std::vector<size_t>& members = groups_[group].members;
    std::ranges::sort(members);
    NestBuilder nest(size_of_nest(group), arrays_);
    std::unordered_map<ArrayId, int> made;
    for (const size_t member : members) {
      const auto is_outside = [&](size_t consumer) { return leader_[consumer] != group; };
      std::vector<int> renamed;
      for (Instruction instruction : calls_[member].nest->body) {
        for (int& argument : instruction.arguments) argument = renamed[argument];
        const ArrayId array = instruction.operand < 0 ? -1 : array_of(member, instruction);
        if (instruction.kind == Instruction::Kind::Accumulate) {
          nest.accumulate(instruction.op, array, instruction.layout, instruction.arguments[0]);
        } else if (instruction.kind == Instruction::Kind::Store) {
          made[array] = instruction.arguments[0];
          if (arrays_[array].pinned || std::ranges::any_of(consumers_[member], is_outside)) {
            nest.store(array, instruction.layout, instruction.arguments[0]);
          }
        } else if (instruction.kind == Instruction::Kind::Load) {
          renamed.push_back(made.contains(array) ? made[array] : nest.load(array, instruction.layout));
        } else {
          renamed.push_back(nest.add(std::move(instruction)));
        }
      }
    }
    return nest.finish(calls_[members.front()].scope);
  }

  Calls calls_;
  const Arrays& arrays_;
  std::vector<std::vector<size_t>> producers_;
  std::vector<std::vector<size_t>> consumers_;
  std::unordered_map<ArrayId, int> writers_;
  std::vector<size_t> leader_;
  std::vector<Group> groups_;
  std::unordered_map<ArrayId, size_t> last_reader_;
};

}  // namespace

Calls fuse(Calls calls, const Arrays& arrays) { return Fuser(std::move(calls), arrays).run(); }

}  // namespace cornu::plan
