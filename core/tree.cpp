#include <cornu/core/format.h>
#include <cornu/core/tree.h>

#include <algorithm>

namespace cornu {

template class Tree<Tensor>;
template class Tree<TensorSpec>;

namespace detail {

void throw_wrong_tree(TreeKind expected, TreeKind got) {
  const auto describe = [](TreeKind kind) {
    switch (kind) {
      case TreeKind::None: return "nothing";
      case TreeKind::Leaf: return "a single value";
      case TreeKind::List: return "a list";
      default: return "a dict";
    }
  };
  fail("expected {}, got {}", describe(expected), describe(got));
}

void throw_missing_key(std::string_view key, const std::vector<std::string>& keys) {
  fail("the dict has no key \"{}\"; it has: {}", key, join(keys));
}

void throw_missing_child(size_t index, size_t size) {
  fail("there is no item {} among {}", static_cast<int64_t>(index), size);
}

void throw_leaf_count(size_t expected, size_t got) { fail("the structure takes {} values, got {}", expected, got); }

size_t new_key_position(const std::vector<std::string>& keys, const std::string& key) {
  const auto at = std::ranges::lower_bound(keys, key);
  if (at != keys.end() && *at == key) fail("the key \"{}\" is given twice", key);
  return static_cast<size_t>(at - keys.begin());
}

}  // namespace detail

SpecTree specs_of(const TensorTree& tensors) {
  return tensors.map([](const Tensor& tensor) { return tensor.spec(); });
}

std::string to_string(const SpecTree& specs) {
  if (specs.is_none()) return "None";
  if (specs.is_leaf()) return to_string(specs.leaf());
  std::vector<std::string> parts;
  for (size_t i = 0; i < specs.size(); ++i) {
    parts.push_back(specs.is_dict() ? strformat("{}: {}", specs.keys()[i], specs[i]) : to_string(specs[i]));
  }
  return strformat(specs.is_dict() ? "{{{}}}" : "[{}]", join(parts));
}

}  // namespace cornu
