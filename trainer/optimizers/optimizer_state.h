#pragma once
// What an Optimizer holds. Only its own sources include this.

#include <cornu/trainer/optimizers/optimizer.h>

#include <algorithm>
#include <unordered_map>

namespace cornu {

struct Optimizer::State {
  static constexpr std::string_view kAverage = "average";
  static constexpr std::string_view kAccumulator = "gradient_accumulator";

  struct Kept {
    std::string name;
    Variable variable;
    /// As in `Slot`.
    std::optional<double> first;
  };

  static const Variable* find(const std::vector<Kept>& list, std::string_view name) {
    const auto found = std::ranges::find(list, name, &Kept::name);
    return found == list.end() ? nullptr : &found->variable;
  }

  const Variable* find_slot(const Variable& variable, std::string_view name) const {
    const auto found = slots.find(variable.id());
    return found == slots.end() ? nullptr : find(found->second, name);
  }

  Variables counters() const { return schedule ? Variables{iteration} : Variables{iteration, learning_rate}; }

  Config saved_options;
  /// Its learning rate is not used.
  OptimizerOptions options;
  Variable iteration;
  /// One of these two.
  Variable learning_rate;
  Ref<LearningRateSchedule> schedule;
  std::vector<Inner> inner;

  bool built = false;
  Variables built_for;
  /// The slots and shared state in `variables()`. Slots of variables that are frozen for now are not in it, but are
  /// kept.
  Variables layout;
  /// These keep the keys of `slots` alive.
  Variables known;
  std::unordered_map<const void*, std::vector<Kept>> slots;
  std::vector<Kept> shared;

  Variables spared;
  std::vector<std::string> spared_names;
  std::string refusal;
};

}  // namespace cornu
