#pragma once

#include <cornu/trainer/saving/weight_paths.h>
#include <cornu/trainer/trainer.h>

#include <unordered_map>

namespace cornu::saving {

/// Where tf.keras 2 keeps a model's variables. Its order of layers is that of its config, which Keras 3 would not
/// always arrive at, since tf.keras saves each argument of a call by name.
class TfKerasLayout {
 public:
  /// `object` is the upgraded config that the model was made from. With null, the model's own order is taken.
  TfKerasLayout(const Layer& model, const Config& object);
  /// For a model of the same structure as `twin`, which was made from `object`. The layers' names may differ.
  TfKerasLayout(const Layer& model, const Layer& twin, const Config& object);

  const std::string& prefix_of(const PlacedLayer& placed) const;
  /// The trainable variables of the model, or of a model in it, in the order of its optimizer's slots.
  Variables trainable_variables(const Layer& model) const;

 private:
  void place(const Layer& layer, const Config& object, const std::string& prefix);

  std::unordered_map<const Layer*, std::string> prefixes_;
  /// The layers of each Sequential and Functional, in the file's order.
  std::unordered_map<const Layer*, std::vector<const Layer*>> children_;
};

/// The optimizer's variables that tf.keras 2 saves, in its order. The optimizer is built for `weights`, or for none.
Variables as_tf_keras_saves(const Optimizer& optimizer, const Variables& weights);

}  // namespace cornu::saving
