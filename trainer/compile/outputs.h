#pragma once

#include <cornu/core/tree.h>

#include <optional>

namespace cornu {

/// A model's outputs, numbered in the order of their leaves, and how losses, metrics and targets find theirs.
class Outputs {
 public:
  /// They are named by `leaf_names`.
  Outputs(const TensorTree& y_pred, const std::vector<std::string>& declared);

  size_t size() const { return names_.size(); }
  /// Empty for an output without a name.
  const std::string& name(size_t output) const { return names_[output]; }
  /// Such as `output "price"`, `output 1` or `the output`.
  std::string describe(size_t output) const;
  /// The predictions, which must be laid out as the first ones were.
  Tensors predictions(const TensorTree& y_pred) const;

  /// The part of `given` for each output. A dict binds by name, a list by position, and one value serves all.
  /// `what` names the argument in errors.
  template <class T>
  std::vector<Tree<T>> share_out(const Tree<T>& given, std::string_view what) const {
    std::vector<Tree<T>> parts(size());
    share_out(given, tree_, what, parts);
    return parts;
  }
  /// The same where an output can have only one value, or none.
  template <class T>
  std::vector<std::optional<T>> one_each(const Tree<T>& given, std::string_view what) const {
    std::vector<std::optional<T>> values;
    for (const Tree<T>& part : share_out(given, what)) {
      const std::vector<T> leaves = part.flatten();
      if (leaves.size() > 1) throw_several(what, values.size(), leaves.size());
      values.push_back(leaves.empty() ? std::nullopt : std::optional(leaves[0]));
    }
    return values;
  }
  /// The target of each output, undefined if it has none. A list may skip the outputs that are not `supervised`.
  Tensors targets(const TensorTree& y, const std::vector<size_t>& supervised) const;
  /// The sample weight of each output, undefined if it has none.
  Tensors sample_weights(const TensorTree& sample_weight) const;

 private:
  using Node = Tree<size_t>;

  template <class T>
  void share_out(const Tree<T>& given, const Node& node, std::string_view what, std::vector<Tree<T>>& parts) const {
    if (given.is_dict()) {
      for (size_t i = 0; i < given.size(); ++i) {
        const Node* child = node.find(given.keys()[i]);
        share_out(given[i], child ? *child : Node(find(given.keys()[i], what)), what, parts);
      }
    } else if (!given.is_list() || node.is_leaf()) {
      node.for_each([&](size_t output) { parts[output] = given; });
    } else {
      const Node list = given.size() == node.size() ? node : Node(node.flatten());
      if (given.size() != list.size()) throw_count(what, given.size(), list.size());
      for (size_t i = 0; i < given.size(); ++i) share_out(given[i], list[i], what, parts);
    }
  }

  size_t find(std::string_view name, std::string_view what) const;
  [[noreturn]] static void throw_count(std::string_view what, size_t given, size_t outputs);
  [[noreturn]] void throw_several(std::string_view what, size_t output, size_t given) const;

  Node tree_;
  std::vector<std::string> names_;
};

/// For each leaf, its path of keys if a dict holds it, such as "heads/price". Other leaves take their names from
/// `declared` if that has one for each, and else have an empty name.
std::vector<std::string> leaf_names(const TensorTree& tree, const std::vector<std::string>& declared);

/// `name`, or if that is taken the first of "name_1", "name_2"... that is not.
std::string unused_name(const std::string& name, const std::vector<std::string>& taken);

}  // namespace cornu
