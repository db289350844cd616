#include <cornu/core/distribution/group.h>
#include <cornu/core/format.h>
#include <cornu/core/log.h>
#include <cornu/trainer/loop/accord.h>

#include <array>

namespace cornu {
namespace {

using distribution::current_group;

std::string count_text(std::optional<int64_t> count, std::string_view unit) {
  return count ? strformat("{} {}", *count, unit) : strformat("an open number of {}", unit);
}

}  // namespace

Pace agree_on_pace(StopFlag& stop, StopFlag* interrupt, bool has_hooks, int64_t merged) {
  const Pace own{stop, interrupt != nullptr && *interrupt, has_hooks, merged};
  if (current_group() == nullptr) return own;
  std::array<int64_t, 4> votes{own.stop ? 1 : 0, own.interrupt ? 1 : 0, has_hooks ? 1 : 0, -merged};
  current_group()->agree("the decision whether to go on", {}, votes);
  const Pace all{votes[0] != 0, votes[1] != 0, votes[2] != 0, -votes[3]};
  if (all.stop) stop = true;
  if (all.interrupt && interrupt != nullptr) *interrupt = true;
  return all;
}

bool agree_on_end(Feed& feed) {
  const bool ended = feed.ended();
  if (current_group() != nullptr && !feed.size()) {
    const std::string length = strformat("{}{} batches", ended ? "" : "more than ", feed.taken());
    current_group()->agree("the reading of a batch", {{"lengths of data", length}});
  }
  return ended;
}

void agree_on_steps(std::string_view step, const Feed& feed, std::optional<int64_t> limit, int64_t execution) {
  if (current_group() == nullptr) return;
  current_group()->agree(step, {{"lengths of data", count_text(feed.rows(), "rows")},
                                {"batch sizes", std::to_string(feed.batch_size())},
                                {"lengths of data", count_text(feed.size(), "batches")},
                                {"places in the data", count_text(feed.taken(), "batches taken")},
                                {"limits", count_text(limit, "steps")},
                                {"steps_per_execution", std::to_string(execution)}});
}

void agree_on_shuffling(ShuffleState& state) {
  if (current_group() == nullptr) return;
  current_group()->agree("the start of fit");
  current_group()->broadcast_value(state);
}

void compare_first_rows(const TensorTree& packed, bool from_source) {
  if (current_group() == nullptr) return;
  int64_t sum = 0;
  packed.for_each([&](const Tensor& leaf) {
    sum = distribution::checksum(sum, {leaf.buffer().as<char>(), leaf.buffer().size() / leaf.dim(0)});
  });
  std::array votes{sum, -sum};
  current_group()->agree("the start of a pass over data", {}, votes);
  if (votes[0] == -votes[1]) return;
  constexpr std::string_view kMessage =
      "the ranks have different data in their first row. Give every rank all the data: each takes its own share";
  if (!from_source) throw StateError(std::string(kMessage));
  write_log(LogLevel::Warning, kMessage);
}

}  // namespace cornu
