#include <cornu/core/format.h>
#include <cornu/trainer/optimizers/sgd.h>
#include <cornu/trainer/saving/tf_keras_layout.h>
#include <cornu/trainer/tree_config.h>

#include <unordered_set>

namespace cornu::saving {

TfKerasLayout::TfKerasLayout(const Layer& model, const Config& object) { place(model, object, ""); }

TfKerasLayout::TfKerasLayout(const Layer& model, const Layer& twin, const Config& object) {
  const TfKerasLayout theirs(twin, object);
  std::unordered_map<std::string, const Layer*> by_prefix;
  for_each_placed(model, [&](const PlacedLayer& placed) { by_prefix.emplace(placed.prefix, placed.layer); });
  std::unordered_map<const Layer*, const Layer*> ours;
  for_each_placed(twin, [&](const PlacedLayer& placed) {
    const auto found = by_prefix.find(placed.prefix);
    if (found == by_prefix.end()) return;
    ours.emplace(placed.layer, found->second);
    prefixes_.emplace(found->second, theirs.prefix_of(placed));
  });
  for (const auto& [parent, children] : theirs.children_) {
    if (!ours.contains(parent)) continue;
    for (const Layer* child : children) {
      if (ours.contains(child)) children_[ours[parent]].push_back(ours[child]);
    }
  }
}

void TfKerasLayout::place(const Layer& layer, const Config& object, const std::string& prefix) {
  if (!prefixes_.emplace(&layer, prefix).second) return;
  if (!is_tagged(object, "Functional") && !is_tagged(object, "Sequential")) {
    for_each_placed(layer, [&](const PlacedLayer& part) { prefixes_.emplace(part.layer, prefix + part.prefix); });
    return;
  }
  std::unordered_map<std::string_view, const Layer*> unplaced;
  for (const Layer::Child& child : layer.children()) unplaced.emplace(child.layer->name(), child.layer.get());
  std::unordered_map<std::string, int64_t> counts;
  for (const Config& entry : object["config"]["layers"].items()) {
    const Config* name = entry["config"].find("name");
    const auto found = name != nullptr ? unplaced.extract(name->as_string()) : decltype(unplaced)::node_type();
    if (!found) continue;
    const Layer& child = *found.mapped();
    const std::string kind = snake_name_of(typeid(child));
    const int64_t count = counts[kind]++;
    children_[&layer].push_back(&child);
    place(child, entry,
          count == 0 ? strformat("{}layers/{}/", prefix, kind) : strformat("{}layers/{}_{}/", prefix, kind, count));
  }
}

const std::string& TfKerasLayout::prefix_of(const PlacedLayer& placed) const {
  const auto found = prefixes_.find(placed.layer);
  return found != prefixes_.end() ? found->second : placed.prefix;
}

Variables TfKerasLayout::trainable_variables(const Layer& model) const {
  const auto found = children_.find(&model);
  if (found == children_.end() || !model.trainable()) return model.trainable_variables();
  Variables ordered;
  std::unordered_set<const void*> seen;
  for (const Layer* child : found->second) {
    for (const Variable& variable : trainable_variables(*child)) {
      if (seen.insert(variable.id()).second) ordered.push_back(variable);
    }
  }
  return ordered;
}

Variables as_tf_keras_saves(const Optimizer& optimizer, const Variables& weights) {
  Variables state = weights.empty() ? optimizer.first_variables() : optimizer.variables();
  // It leaves out the learning rate, Nadam's product and Adafactor's placeholders.
  std::erase_if(state, [](const Variable& variable) {
    return variable.name() == "learning_rate" || variable.name() == "momentum_product" ||
           variable.dtype() == DType::Int32;
  });
  // Its SGD has slots even without momentum.
  if (typeid(optimizer) == typeid(optimizers::SGD) && optimizer.get_config()["momentum"].as_real() == 0) {
    for (const Variable& weight : weights) state.push_back(Variable::zeros(weight.spec()));
  }
  return state;
}

}  // namespace cornu::saving
