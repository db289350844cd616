#pragma once
// The section that every checkpoint has: weights, generators, the optimizer's state and the shuffle state.

#include <cornu/core/random/global_state.h>
#include <cornu/trainer/checkpoint/record.h>
#include <cornu/trainer/trainer.h>

namespace cornu::checkpoint {

/// A record of the model, which borrows its variables.
Record record_of(const Trainer& model);

/// Saved values, each of which fits its variable.
class Assignments {
 public:
  /// Pairs them in order. If they don't fit, the error says that they come from "another `owner`".
  void add(const Variables& variables, const Tensors& values, std::string_view owner);
  void apply() const;

 private:
  std::vector<std::pair<Variable, Tensor>> pairs_;
};

/// The shuffle state in a record.
ShuffleState shuffle_state_in(const Record& record);

/// A restore in two parts, so that one which fails changes no value.
class ModelRestore {
 public:
  /// Makes every check. The optimizer gets the slots that the record has.
  ModelRestore(Trainer& model, const Record& record);
  void apply() const;

 private:
  void prepare_optimizer(const Record& record, const Config& saved, const Variables& variables);
  void reset_unsaved_slots() const;

  Trainer* model_;
  Assignments assignments_;
  /// The variables that the saved optimizer had slots for.
  Variables optimized_;
  ShuffleState shuffle_;
  random::GlobalState global_;
};

}  // namespace cornu::checkpoint
