#include <cornu/core/format.h>
#include <cornu/layers/normalization/affine.h>

namespace cornu::detail {

void require_axes(std::string_view owner, const Axes& axis) {
  if (axis.values().empty()) fail("{}: axis must name at least one axis, got {}", owner, write_config(axis));
}

Ints known_sizes(const Shape& input, const Ints& axes) {
  Ints sizes;
  for (const int64_t axis : axes) {
    if (input[axis] == kUnknown) fail("axis {} of its input must be known, got shape {}", axis, input);
    sizes.push_back(input[axis]);
  }
  return sizes;
}

InputSpec same_sizes(const Shape& input, const Ints& axes) {
  InputSpec spec{.min_rank = 1};
  for (const int64_t axis : axes) spec.axes.emplace_back(axis, input[axis]);
  return spec;
}

}  // namespace cornu::detail
