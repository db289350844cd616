#include <cornu/core/plan/steps.h>

#include <algorithm>
#include <map>
#include <unordered_map>

namespace cornu::plan {
namespace {

/// Memory that is needed from one moment to another, both included.
struct Lease {
  size_t bytes = 0;
  int64_t first = -1;
  int64_t last = -1;
  size_t offset = 0;

  void extend(int64_t moment) {
    if (first < 0) first = moment;
    last = moment;
  }
};

/// Gives each lease an offset, by best fit, and returns the size of the whole.
size_t place_leases(std::vector<Lease>& leases, const Target& target) {
  constexpr size_t kLongestFallow = 256;
  const size_t alignment = target.alignment;
  std::vector<Lease*> starts;
  for (Lease& lease : leases) {
    lease.bytes = (lease.bytes + alignment - 1) / alignment * alignment;
    if (lease.first >= 0 && lease.bytes > 0) starts.push_back(&lease);
  }
  std::ranges::stable_sort(starts, {}, [](const Lease* lease) { return std::pair(lease->first, ~lease->bytes); });
  std::multimap<int64_t, const Lease*> live;
  std::map<size_t, size_t> gaps;  // From start to end.
  size_t total = 0;
  for (Lease* lease : starts) {
    for (; !live.empty() && live.begin()->first < lease->first; live.erase(live.begin())) {
      const Lease& ended = *live.begin()->second;
      auto gap = gaps.emplace(ended.offset, ended.offset + ended.bytes).first;
      if (const auto next = gaps.find(gap->second); next != gaps.end()) gap->second = gaps.extract(next).mapped();
      if (gap != gaps.begin() && std::prev(gap)->second == gap->first) {
        const auto before = std::prev(gap);
        before->second = gaps.extract(gap).mapped();
      }
    }
    auto best = gaps.end();
    for (auto gap = gaps.begin(); gap != gaps.end(); ++gap) {
      const size_t room = gap->second - gap->first;
      const bool better = best == gaps.end() || (room >= lease->bytes && room < best->second - best->first);
      if ((room >= lease->bytes || gap->second == total) && better) best = gap;
    }
    lease->offset = best == gaps.end() ? total : best->first;
    const size_t end = lease->offset + lease->bytes;
    if (best != gaps.end()) {
      if (best->second > end) gaps.emplace(end, best->second);
      gaps.erase(best);
    }
    total = std::max(total, end);
    live.emplace(lease->last + std::min(target.fallow_bytes / lease->bytes, kLongestFallow), lease);
  }
  return total;
}

class MemoryPlanner {
 public:
  MemoryPlanner(Plan& plan, const Target& target)
      : plan_(plan), target_(target), arrays_(plan.arrays), leases_(arrays_.size()), escapes_(arrays_.size()) {}

  void run() {
    find_lives(plan_.stages);
    for (const auto& [stage, moment] : stages_) plan_stage(*stage, moment);
    plan_.arena_bytes = place_leases(leases_, target_);
    for (const auto& [address, lease] : in_arena_) address->offset += static_cast<int64_t>(leases_[lease].offset);
  }

 private:
  ArrayId memory_of(const Operand& operand) const {
    ArrayId array = operand.array;
    while (arrays_[array].kind == Array::Kind::Alias) array = arrays_[array].same_as;
    return array;
  }

  /// Time counts stages. What a loop uses from outside lives through all of it.
  void find_lives(Block& block) {
    for (Stage& stage : block) {
      stages_.emplace_back(&stage, ++now_);
      for (Call& call : stage.calls) {
        for (const Operand& operand : call.operands) {
          leases_[memory_of(operand)].extend(now_);
          if (stage.tiles > 1 && !operand.sliced) escapes_[memory_of(operand)] = true;
        }
        if (!call.control) continue;
        for (Block& inner : call.control->blocks) find_lives(inner);
        ++now_;
        for (const Operand& operand : call.operands) leases_[memory_of(operand)].extend(now_);
      }
    }
  }

  /// Sets the address of the array's start, or of a tile's share of it.
  void locate(Address& address, ArrayId id) {
    Array& array = arrays_[id];
    if (array.kind == Array::Kind::Temporary) {
      leases_[id].bytes = array.bytes();
      in_arena(address, static_cast<size_t>(id));
      return;
    }
    if (array.kind == Array::Kind::Constant) {
      array.kind = Array::Kind::Bound;
      array.slot = plan_.slots++;
      plan_.constants.emplace_back(array.slot, array.constant);
    }
    address.slot = array.slot;
  }

  void in_arena(Address& address, size_t lease) {
    address.slot = plan_.arena_slot;
    in_arena_.emplace_back(&address, lease);
  }

  static size_t prepare_routine(const Stage& stage, const Call& call) {
    size_t scratch = 0;
    const int64_t fewest = call.units / stage.tiles;
    for (int64_t units = std::max<int64_t>(fewest, 1); units <= fewest + (call.units % stage.tiles != 0 ? 1 : 0);
         ++units) {
      scratch = std::max(scratch, call.routine->prepare(units * (call.rows / call.units)));
    }
    return scratch;
  }

  static std::vector<int> busy_lots(const Stage& stage, const Call& call) {
    const auto start = [&](int lot) { return stage.first_unit(call, stage.first_tile(lot)); };
    std::vector<int> lots;
    for (int lot = 0; lot < stage.lots(); ++lot) {
      if (start(lot + 1) > start(lot)) lots.push_back(lot);
    }
    return lots;
  }

  /// Gives each lot a copy of the sum, and has the copies added up after the stage.
  void share_sum(Stage& stage, const Call& call, Operand& operand, int64_t moment) {
    const Array& array = arrays_[operand.array];
    const size_t bytes = (array.bytes() + target_.alignment - 1) / target_.alignment * target_.alignment;
    const size_t lease = leases_.size();
    leases_.push_back({bytes * stage.lots(), moment, moment});
    operand.address.part_bytes = static_cast<int64_t>(bytes);
    in_arena(operand.address, lease);
    Combine& combine = stage.combines.emplace_back(
        Combine{{}, operand.address, busy_lots(stage, call), operand.combine, array.dtype, array.size});
    in_arena(combine.copies, lease);
    locate(combine.target, memory_of(operand));
  }

  /// Each thread has a private area in a stage, in which time counts calls. It holds the arrays that never leave a
  /// tile, and the routines' scratch memory.
  void plan_stage(Stage& stage, int64_t moment) {
    std::vector<Lease> own;
    std::vector<std::pair<Address*, size_t>> in_own;
    std::unordered_map<ArrayId, size_t> local;
    std::vector<std::pair<const Call*, Operand*>> sums;
    for (int64_t time = 0; time < std::ssize(stage.calls); ++time) {
      Call& call = stage.calls[time];
      if (call.routine) {
        in_own.emplace_back(&call.scratch, own.size());
        own.push_back({prepare_routine(stage, call), time, time});
      }
      for (Operand& operand : call.operands) {
        const ArrayId id = memory_of(operand);
        const Array& array = arrays_[id];
        const auto element = static_cast<int64_t>(size_of(array.dtype));
        operand.address.offset = operand.offset * element;
        if (operand.is_shared_sum() && stage.parts > 1) {
          sums.emplace_back(&call, &operand);
        } else if (array.kind == Array::Kind::Temporary && leases_[id].first == leases_[id].last && !escapes_[id]) {
          const auto [entry, is_new] = local.try_emplace(id, own.size());
          const auto units = static_cast<size_t>((call.units + stage.tiles - 1) / stage.tiles);
          if (is_new) own.push_back({array.bytes() / call.units * units});
          own[entry->second].extend(time);
          in_own.emplace_back(&operand.address, entry->second);
        } else {
          operand.address.row_bytes = operand.row_stride * element;
          locate(operand.address, id);
        }
      }
    }

    const size_t area = place_leases(own, target_);
    const size_t lease = leases_.size();
    leases_.push_back({area * stage.parts, moment, moment});
    for (const auto& [address, index] : in_own) {
      address->offset += static_cast<int64_t>(own[index].offset);
      address->part_bytes = static_cast<int64_t>(area);
      in_arena(*address, lease);
    }
    stage.combines.reserve(sums.size());  // Their addresses are kept.
    for (const auto& [call, operand] : sums) share_sum(stage, *call, *operand, moment);
  }

  Plan& plan_;
  const Target& target_;
  Arrays& arrays_;
  /// One for each array, and then those of the stages' private areas and shared sums.
  std::vector<Lease> leases_;
  std::vector<bool> escapes_;
  std::vector<std::pair<Stage*, int64_t>> stages_;
  /// Addresses that are still relative to a lease.
  std::vector<std::pair<Address*, size_t>> in_arena_;
  int64_t now_ = 0;
};

}  // namespace

void plan_memory(Plan& plan, const Target& target) { MemoryPlanner(plan, target).run(); }

}  // namespace cornu::plan
