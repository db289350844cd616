#pragma once

#include <cornu/trainer/arguments.h>

namespace cornu {

/// Turns targets into sample weights inside the step. The table is in variables, so one program serves any weights.
class ClassWeights {
 public:
  /// Takes a new table. Returns whether that needed new variables, which older programs don't read.
  bool set(const ClassWeight& table);
  /// The weight of each target, which is a class number or one-hot along the last axis.
  Tensor sample_weight(const Batch& data) const;

 private:
  Variable classes_;
  Variable weights_;
};

}  // namespace cornu
