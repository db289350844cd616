#pragma once
// Trees as nested lists and dicts.

#include <cornu/core/config.h>
#include <cornu/core/tree.h>

namespace cornu {

template <class T, class WriteLeaf>
Config write_tree(const Tree<T>& tree, const WriteLeaf& write_leaf) {
  if (tree.is_none()) return {};
  if (tree.is_leaf()) return write_leaf(tree.leaf());
  Config config = tree.is_dict() ? Config::dict() : Config::list();
  for (size_t i = 0; i < tree.size(); ++i) {
    if (tree.is_dict()) {
      config.set(tree.keys()[i], write_tree(tree[i], write_leaf));
    } else {
      config.push_back(write_tree(tree[i], write_leaf));
    }
  }
  return config;
}

/// `is_leaf` picks out the lists and dicts that stand for one value.
template <class T, class IsLeaf, class ReadLeaf>
Tree<T> read_tree(const Config& config, const IsLeaf& is_leaf, const ReadLeaf& read_leaf) {
  if (config.is_null()) return {};
  if (!(config.is_list() || config.is_dict()) || is_leaf(config)) return T(read_leaf(config));
  std::vector<Tree<T>> children;
  children.reserve(config.items().size());
  for (const Config& item : config.items()) children.push_back(read_tree<T>(item, is_leaf, read_leaf));
  if (config.is_list()) return Tree<T>::list(std::move(children));
  std::vector<typename Tree<T>::Entry> entries;
  entries.reserve(children.size());
  for (size_t i = 0; i < children.size(); ++i) entries.emplace_back(config.keys()[i], std::move(children[i]));
  return Tree<T>::dict(std::move(entries));
}

/// Whether this is a list that starts with a string, which no list of trees does.
inline bool starts_with_string(const Config& config) {
  return config.is_list() && !config.items().empty() && config.items().front().is_string();
}

/// Whether this is Keras's `{class_name, config}` with that name, such as "__tuple__".
inline bool is_tagged(const Config& config, const char* tag) {
  const Config* name = config.is_dict() ? config.find("class_name") : nullptr;
  return name != nullptr && name->is_string() && name->as_string() == tag;
}

}  // namespace cornu
