#include <cornu/core/format.h>
#include <cornu/layers/window.h>

namespace cornu {

Ints per_axis(std::string_view owner, std::string_view name, const Sizes& sizes, int rank, const Rule& rule) {
  const Config given = write_config(sizes);
  check_argument(owner, name, given, rule);
  Ints each = sizes.values();
  if (sizes.is_single()) each.assign(static_cast<size_t>(rank), sizes.values().front());
  if (std::ssize(each) != rank) fail("{}: {} must be a number or a list of {}, got {}", owner, name, rank, given);
  return each;
}

}  // namespace cornu
