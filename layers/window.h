#pragma once
// What the layers that slide a window over their input share.

#include <cornu/core/ops/axes.h>
#include <cornu/core/options.h>

namespace cornu {
namespace rules {
inline constexpr Rule kDataFormat = one_of(R"("channels_last" or "channels_first")");
inline constexpr Rule kPadding = one_of(R"("valid" or "same")");
}  // namespace rules

/// One positive size for each of `rank` spatial axes, from one size for all or from a list of that length.
Ints per_axis(std::string_view owner, std::string_view name, const Sizes& sizes, int rank);

}  // namespace cornu
