#include <cornu/core/format.h>
#include <cornu/core/ops/axes.h>

#include <algorithm>

namespace cornu {

Ints Axes::resolve(int64_t rank) const {
  Ints axes;
  if (is_none()) {
    for (int64_t axis = 0; axis < rank; ++axis) axes.push_back(axis);
  }
  for (const int64_t given : values_) {
    const int64_t axis = normalize_axis(given, rank);
    if (std::ranges::find(axes, axis) != axes.end()) fail("axis {} is repeated in ({})", axis, join(values_));
    axes.push_back(axis);
  }
  return axes;
}

Ints Axes::sorted(int64_t rank) const {
  Ints axes = resolve(rank);
  std::ranges::sort(axes);
  return axes;
}

Config ConfigTraits<Axes>::write(const Axes& value) {
  if (value.is_none()) return {};
  return value.is_single() ? Config(value.values().front()) : write_config(value.values());
}

Axes ConfigTraits<Axes>::read(const Config& config) {
  if (config.is_null()) return {};
  return config.is_list() ? Axes(read_config<Ints>(config)) : Axes(config.as_int());
}

}  // namespace cornu
