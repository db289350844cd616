#pragma once

#include <cornu/trainer/logs.h>

#include <cstdint>

namespace cornu {

/// What a call of `fit` did. Each list has an item for each finished epoch.
struct History {
  /// The epochs' numbers, from `initial_epoch`.
  std::vector<int64_t> epoch;
  /// The logs, with what the callbacks added.
  std::vector<Logs> logs;
  /// Wall time, with compilation, shuffling and validation.
  std::vector<double> epoch_seconds;
  /// The number of training steps taken in all.
  int64_t steps = 0;
  /// Whether `Trainer::interrupt_training` ended the call before the run was over.
  bool interrupted = false;

  /// The names in the logs, in the order in which they first came.
  std::vector<std::string> names() const;
  bool contains(std::string_view name) const;
  /// The value in each epoch that has one: `history["val_loss"]`. A name that none has is an error.
  std::vector<double> operator[](std::string_view name) const;
};

}  // namespace cornu
