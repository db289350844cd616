#include <cornu/core/format.h>
#include <cornu/core/ops/ops.h>
#include <cornu/trainer/loop/class_weights.h>

#include <algorithm>
#include <cmath>

namespace cornu {

bool ClassWeights::set(const ClassWeight& table) {
  Ints classes;
  std::vector<double> weights;
  for (const auto& [label, weight] : table) {
    if (!std::isfinite(weight)) fail("class_weight: the weight of class {} must be finite, got {}", label, weight);
    classes.push_back(label);
    weights.push_back(weight);
  }
  Ints sorted = classes;
  std::ranges::sort(sorted);
  if (const auto twice = std::ranges::adjacent_find(sorted); twice != sorted.end()) {
    fail("class_weight gives class {} twice", *twice);
  }
  const Shape shape{std::ssize(table)};
  const bool resized = !classes_.defined() || classes_.shape() != shape;
  if (resized) {
    classes_ = Variable::zeros({shape, DType::Int64}, {.name = "weighted_classes", .trainable = false});
    weights_ = Variable::zeros({shape, DType::Float64}, {.name = "class_weights", .trainable = false});
  }
  classes_.assign(Tensor(classes, shape));
  weights_.assign(Tensor(weights, shape));
  return resized;
}

Tensor ClassWeights::sample_weight(const Batch& data) const {
  if (!data.sample_weight.is_none()) fail("class_weight and sample_weight can't both be given");
  const Tensors targets = data.y.flatten();
  if (targets.size() != 1) fail("class_weight needs targets for one output, got {}", specs_of(data.y));
  Tensor labels = targets[0];
  if (labels.rank() > 1) labels = labels.dim(-1) == 1 ? ops::squeeze(labels, -1) : ops::argmax(labels, -1);
  if (is_floating(labels.dtype())) labels = ops::round(labels);
  const Tensor matches = ops::equal(ops::expand_dims(ops::cast(labels, DType::Int64), -1), classes_);
  return ops::where(ops::any(matches, -1), ops::sum(ops::where(matches, weights_, 0.0), -1), 1.0);
}

}  // namespace cornu
