#pragma once
// Where a weights file keeps each layer.

#include <cornu/layers/layer.h>

namespace cornu::saving {

/// A layer, and the path of its group with a slash after it, such as "layers/dense_1/". The model's own is empty.
struct PlacedLayer {
  std::string prefix;
  const Layer* layer;
};

/// Visits the model and each layer below it once, at the first path at which Keras's walk meets it. A layer's
/// sublayers are looked up after its visit, which may therefore build it.
void for_each_placed(const Layer& model, FunctionRef<void(const PlacedLayer&)> visit);

/// "layers/dense/vars/0".
std::string variable_path(std::string_view prefix, size_t index);

}  // namespace cornu::saving
