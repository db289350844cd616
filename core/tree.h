#pragma once

#include <cornu/core/tensor.h>

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace cornu {

enum class TreeKind : uint8_t { None, Leaf, List, Dict };

namespace detail {
[[noreturn]] void throw_wrong_tree(TreeKind expected, TreeKind got);
[[noreturn]] void throw_missing_key(std::string_view key, const std::vector<std::string>& keys);
[[noreturn]] void throw_missing_child(size_t index, size_t size);
[[noreturn]] void throw_leaf_count(size_t expected, size_t got);
/// Where `key` belongs among sorted `keys`. A key that is there already is an error.
size_t new_key_position(const std::vector<std::string>& keys, const std::string& key);
}  // namespace detail

/// Nothing, a value, or a list or dict of trees: `x`, `{x, y}`, `{{"a", x}, {"b", y}}`.
/// A dict is kept sorted by key, which is also the order of its leaves.
template <class T>
class Tree {
 public:
  using Entry = std::pair<std::string, Tree>;

  Tree() = default;
  Tree(T value) : kind_(TreeKind::Leaf), leaf_(std::move(value)) {}
  Tree(const std::vector<T>& values) : kind_(TreeKind::List), children_(values.begin(), values.end()) {}
  Tree(std::initializer_list<Tree> children) : kind_(TreeKind::List), children_(children) {}
  Tree(std::initializer_list<Entry> entries) : Tree(dict(entries)) {}

  static Tree list(std::vector<Tree> children) {
    Tree tree;
    tree.kind_ = TreeKind::List;
    tree.children_ = std::move(children);
    return tree;
  }
  static Tree dict(std::vector<Entry> entries) {
    Tree tree;
    tree.kind_ = TreeKind::Dict;
    for (auto& [key, child] : entries) {
      const auto at = static_cast<std::ptrdiff_t>(detail::new_key_position(tree.keys_, key));
      tree.keys_.insert(tree.keys_.begin() + at, std::move(key));
      tree.children_.insert(tree.children_.begin() + at, std::move(child));
    }
    return tree;
  }

  TreeKind kind() const { return kind_; }
  bool is_none() const { return kind_ == TreeKind::None; }
  bool is_leaf() const { return kind_ == TreeKind::Leaf; }
  bool is_list() const { return kind_ == TreeKind::List; }
  bool is_dict() const { return kind_ == TreeKind::Dict; }

  /// The value of a leaf; an error for any other tree.
  const T& leaf() const& {
    if (!is_leaf()) detail::throw_wrong_tree(TreeKind::Leaf, kind_);
    return leaf_;
  }
  T leaf() && { return leaf(); }
  /// A copy, so that `const Tensor& y = layer(x)` does not dangle.
  operator T() const { return leaf(); }

  /// The number of children of a list or dict.
  size_t size() const { return children_.size(); }
  const std::vector<Tree>& children() const { return children_; }
  /// A dict's keys, in the order of its children.
  const std::vector<std::string>& keys() const { return keys_; }
  /// The child under `key`, or null.
  const Tree* find(std::string_view key) const {
    for (size_t i = 0; i < keys_.size(); ++i) {
      if (keys_[i] == key) return &children_[i];
    }
    return nullptr;
  }
  template <std::integral I>
  const Tree& operator[](I index) const& {
    if (static_cast<size_t>(index) >= size()) detail::throw_missing_child(static_cast<size_t>(index), size());
    return children_[static_cast<size_t>(index)];
  }
  const Tree& operator[](std::string_view key) const& {
    if (!is_dict()) detail::throw_wrong_tree(TreeKind::Dict, kind_);
    const Tree* child = find(key);
    if (child == nullptr) detail::throw_missing_key(key, keys_);
    return *child;
  }

  template <std::integral I>
  Tree operator[](I index) && {
    return (*this)[index];
  }
  Tree operator[](std::string_view key) && { return (*this)[key]; }

  /// Calls `visit` on each leaf, in order.
  template <class F>
  void for_each(F&& visit) const {
    if (is_leaf()) visit(leaf_);
    for (const Tree& child : children_) child.for_each(visit);
  }
  /// The leaves, in order.
  std::vector<T> flatten() const {
    std::vector<T> leaves;
    for_each([&](const T& value) { leaves.push_back(value); });
    return leaves;
  }
  /// The same structure with `function` of each leaf, called in order.
  template <class F, class U = std::remove_cvref_t<std::invoke_result_t<F&, const T&>>>
  Tree<U> map(F&& function) const {
    Tree<U> mapped;
    mapped.kind_ = kind_;
    mapped.keys_ = keys_;
    if (is_leaf()) mapped.leaf_ = function(leaf_);
    mapped.children_.reserve(size());
    for (const Tree& child : children_) mapped.children_.push_back(child.map(function));
    return mapped;
  }
  /// The same structure with other leaves: the inverse of `flatten`.
  template <class Range>
  auto unflatten(const Range& leaves) const {
    size_t count = 0;
    for_each([&](const T&) { ++count; });
    if (count != leaves.size()) detail::throw_leaf_count(count, leaves.size());
    return map([next = leaves.begin()](const T&) mutable { return *next++; });
  }

  /// Whether both have the same kinds, sizes and keys throughout.
  template <class U>
  bool same_structure(const Tree<U>& other) const {
    if (kind_ != other.kind_ || size() != other.size() || keys_ != other.keys_) return false;
    for (size_t i = 0; i < size(); ++i) {
      if (!children_[i].same_structure(other.children_[i])) return false;
    }
    return true;
  }
  /// No member, since the library would then hold it, under a name that GCC and Clang spell differently.
  friend bool operator==(const Tree& a, const Tree& b)
    requires std::equality_comparable<T>
  {
    return a.kind_ == b.kind_ && a.leaf_ == b.leaf_ && a.keys_ == b.keys_ && a.children_ == b.children_;
  }

 private:
  template <class>
  friend class Tree;

  TreeKind kind_ = TreeKind::None;
  T leaf_ = T();
  std::vector<Tree> children_;
  std::vector<std::string> keys_;
};

/// What layers and models take and return. A leaf converts to its Tensor.
using TensorTree = Tree<Tensor>;
using SpecTree = Tree<TensorSpec>;

extern template class Tree<Tensor>;
extern template class Tree<TensorSpec>;

/// The spec of each leaf.
SpecTree specs_of(const TensorTree& tensors);
/// Such as "{a: float32(2, 3), b: [int32(2,), None]}".
std::string to_string(const SpecTree& specs);

}  // namespace cornu
