#include <cornu/core/error.h>
#include <cornu/trainer/compile/by_name.h>
#include <cornu/trainer/metrics/reduction.h>
#include <cornu/trainer/per_output.h>

#include <algorithm>

namespace cornu {
namespace {

bool names_a_metric(const std::string& name) {
  try {
    return static_cast<bool>(metric_named(name));
  } catch (const ArgumentError&) {
    return false;
  }
}

/// Whether items in braces are the entries of a dict.
template <class T>
bool are_entries(std::initializer_list<PerOutput<T>> items) {
  const auto is_pair = [](const PerOutput<T>& item) {
    const auto& tree = item.tree();
    return tree.is_list() && tree.size() == 2 && tree[0].is_leaf() && !tree[0].leaf().object;
  };
  const auto lists_metrics = [](const PerOutput<T>& item) { return names_a_metric(item.tree()[0].leaf().name); };
  return std::ranges::all_of(items, is_pair) &&
         !(std::is_same_v<T, Metric> && std::ranges::all_of(items, lists_metrics));
}

}  // namespace

template <class T>
PerOutput<T>::PerOutput(std::initializer_list<PerOutput> items) {
  if (items.size() == 0) return;
  if (!are_entries<T>(items)) {
    *this = list(items);
    return;
  }
  std::vector<std::pair<std::string, PerOutput>> entries;
  for (const PerOutput& item : items) entries.emplace_back(item.tree_[0].leaf().name, PerOutput(item.tree_[1]));
  *this = dict(entries);
}

template <class T>
PerOutput<T> PerOutput<T>::list(const std::vector<PerOutput>& items) {
  std::vector<Tree<Choice<T>>> children;
  children.reserve(items.size());
  for (const PerOutput& item : items) children.push_back(item.tree_);
  return PerOutput(Tree<Choice<T>>::list(std::move(children)));
}

template <class T>
PerOutput<T> PerOutput<T>::dict(const std::vector<std::pair<std::string, PerOutput>>& entries) {
  std::vector<typename Tree<Choice<T>>::Entry> children;
  children.reserve(entries.size());
  for (const auto& [key, item] : entries) children.emplace_back(key, item.tree_);
  return PerOutput(Tree<Choice<T>>::dict(std::move(children)));
}

template <class T>
Ref<T> PerOutput<T>::wrap(PairFunction function) {
  if constexpr (std::is_same_v<T, Loss>) {
    return losses::LossFunctionWrapper(std::move(function), {.name = "function"});
  } else {
    return metrics::MeanMetricWrapper(std::move(function), {.name = "function"});
  }
}

template class PerOutput<Loss>;
template class PerOutput<Metric>;

}  // namespace cornu
