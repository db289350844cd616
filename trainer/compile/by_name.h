#pragma once
// What the strings in `compile` stand for.

#include <cornu/layers/metric.h>
#include <cornu/trainer/losses/loss.h>

namespace cornu {

/// The loss of that name. "crossentropy" and "ce" choose theirs from the shapes.
Ref<Loss> loss_named(const std::string& name);
/// The metric of that name, which it is also logged under. "accuracy" and "acc" choose theirs from the shapes.
Ref<Metric> metric_named(const std::string& name);

}  // namespace cornu
