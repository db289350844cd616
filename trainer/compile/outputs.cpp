#include <cornu/core/format.h>
#include <cornu/trainer/compile/outputs.h>

#include <algorithm>

namespace cornu {
namespace {

/// Appends each leaf's path of keys, such as "heads/price"; it is empty for a leaf that no dict holds.
void collect_paths(const TensorTree& tree, const std::string& path, std::vector<std::string>& paths) {
  if (tree.is_leaf()) paths.push_back(path);
  for (size_t i = 0; i < tree.size(); ++i) {
    const std::string step = tree.is_dict() ? tree.keys()[i] : std::to_string(i);
    if (path.empty()) {
      collect_paths(tree[i], tree.is_dict() ? step : path, paths);
    } else {
      collect_paths(tree[i], strformat("{}/{}", path, step), paths);
    }
  }
}

Tensors defined_or_not(const std::vector<std::optional<Tensor>>& values) {
  Tensors tensors;
  for (const std::optional<Tensor>& value : values) tensors.push_back(value.value_or(Tensor()));
  return tensors;
}

}  // namespace

std::vector<std::string> leaf_names(const TensorTree& tree, const std::vector<std::string>& declared) {
  std::vector<std::string> names;
  collect_paths(tree, "", names);
  for (size_t i = 0; i < names.size() && declared.size() == names.size(); ++i) {
    if (names[i].empty()) names[i] = declared[i];
  }
  return names;
}

Outputs::Outputs(const TensorTree& y_pred, const std::vector<std::string>& declared)
    : tree_(y_pred.map([next = size_t{0}](const Tensor&) mutable { return next++; })),
      names_(leaf_names(y_pred, declared)) {
  if (names_.empty()) fail("the model has no outputs to compare with targets");
}

std::string Outputs::describe(size_t output) const {
  if (!names_[output].empty()) return strformat("output \"{}\"", names_[output]);
  return size() == 1 ? "the output" : strformat("output {}", output);
}

Tensors Outputs::predictions(const TensorTree& y_pred) const {
  if (!y_pred.same_structure(tree_)) {
    fail("the model's outputs are now {}, unlike the {} that its losses and metrics were set up for: compile it again",
         specs_of(y_pred), size());
  }
  return y_pred.flatten();
}

Tensors Outputs::targets(const TensorTree& y, const std::vector<size_t>& supervised) const {
  const Tensors given = y.flatten();
  const bool by_position = y.is_leaf() || (y.is_list() && y.size() == given.size());
  if (by_position && given.size() < size() && given.size() == supervised.size()) {
    Tensors placed(size());
    for (size_t i = 0; i < given.size(); ++i) placed[supervised[i]] = given[i];
    return placed;
  }
  if (y.is_leaf() && size() > 1) throw_count("y", 1, size());
  return defined_or_not(one_each(y, "y"));
}

Tensors Outputs::sample_weights(const TensorTree& sample_weight) const {
  return defined_or_not(one_each(sample_weight, "sample_weight"));
}

size_t Outputs::find(std::string_view name, std::string_view what) const {
  const auto found = std::ranges::find(names_, name);
  if (found != names_.end() && !name.empty()) return static_cast<size_t>(found - names_.begin());
  if (std::ranges::all_of(names_, &std::string::empty)) {
    fail("{} names the output \"{}\", but the model's outputs have no names", what, name);
  }
  fail("{} names the output \"{}\", but the model's outputs are: {}", what, name, join(names_));
}

void Outputs::throw_count(std::string_view what, size_t given, size_t outputs) {
  fail("{} must have an item for each of the model's {} outputs, or be a dict by name, but has {}", what, outputs,
       given);
}

void Outputs::throw_several(std::string_view what, size_t output, size_t given) const {
  fail("{} has {} items for {}, which takes one", what, given, describe(output));
}

std::string unused_name(const std::string& name, const std::vector<std::string>& taken) {
  std::string candidate = name;
  for (int count = 1; std::ranges::find(taken, candidate) != taken.end(); ++count) {
    candidate = strformat("{}_{}", name, count);
  }
  return candidate;
}

}  // namespace cornu
