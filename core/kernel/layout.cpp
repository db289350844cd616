#include <cornu/core/kernel/layout.h>

#include <algorithm>

namespace cornu::kernel {

Layout Layout::of(const Shape& shape, const Ints& strides, int64_t offset) {
  Layout layout{offset, {}};
  for (size_t i = 0; i < strides.size(); ++i) {
    const Axis axis{shape.dims()[i], strides[i]};
    if (axis.size == 1) continue;
    if (!layout.axes.empty() && layout.axes.back().stride == axis.size * axis.stride) {
      layout.axes.back() = {layout.axes.back().size * axis.size, axis.stride};
    } else {
      layout.axes.push_back(axis);
    }
  }
  return layout;
}

std::optional<Ints> Layout::strides_for(const Ints& sizes) const {
  Ints strides(sizes.size(), 0);
  size_t next = axes.size();
  Axis rest;  // What the sizes taken so far have left of the current axis.
  for (size_t i = sizes.size(); i-- > 0;) {
    if (sizes[i] == 1) continue;
    if (rest.size == 1 && next > 0) rest = axes[--next];
    if (sizes[i] == 0 || rest.size % sizes[i] != 0) return std::nullopt;
    strides[i] = rest.stride;
    rest = {rest.size / sizes[i], rest.stride * sizes[i]};
  }
  return strides;
}

void LoopOrder::cut(int64_t inner_size) {
  const auto at = std::ranges::lower_bound(cuts_, inner_size);
  if (at == cuts_.end() || *at != inner_size) cuts_.insert(at, inner_size);
}

void LoopOrder::include(const Layout& layout) {
  int64_t inner_size = 1;
  for (size_t i = layout.axes.size(); i > 1; --i) cut(inner_size *= layout.axes[i - 1].size);
}

void LoopOrder::include(const LoopOrder& other) {
  for (const int64_t inner_size : other.cuts_) cut(inner_size);
}

bool LoopOrder::is_possible() const {
  return std::ranges::adjacent_find(cuts_, [](int64_t a, int64_t b) { return b % a != 0; }) == cuts_.end();
}

Ints LoopOrder::sizes(int64_t total) const {
  Ints lengths;
  for (size_t i = cuts_.size(); i-- > 0; total = cuts_[i]) lengths.push_back(total / cuts_[i]);
  lengths.push_back(total);
  return lengths;
}

}  // namespace cornu::kernel
