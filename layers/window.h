#pragma once
// What the layers that slide a window over their input share.

#include <cornu/core/ops/axes.h>
#include <cornu/layers/arguments.h>

namespace cornu {
namespace rules {
inline constexpr Rule kDataFormat = one_of(R"("channels_last" or "channels_first")");
inline constexpr Rule kPadding = one_of(R"("valid" or "same")");
inline constexpr Rule kInterpolation = one_of(R"("nearest", "bilinear", "bicubic", "lanczos3" or "lanczos5")");
}  // namespace rules

/// The options of a layer that takes only the data format beside its positional arguments.
struct DataFormatOptions {
  CORNU_LAYER_OPTIONS((std::string, data_format, "channels_last", rules::kDataFormat))
};

// The rest is for Cornu's own code.

/// One size for each of `rank` spatial axes, from one size for all or from a list of that length.
Ints per_axis(std::string_view owner, std::string_view name, const Sizes& sizes, int rank,
              const Rule& rule = rules::kPositive);

/// The channels' axis in a data format, 1 or -1, and the first spatial axis, 2 or 1.
inline int64_t channel_axis_of(std::string_view data_format) { return data_format == "channels_first" ? 1 : -1; }
inline int64_t spatial_axis_of(std::string_view data_format) { return data_format == "channels_first" ? 2 : 1; }

/// The data format among a layer's options, of which some have none.
template <class Options>
std::string data_format_in(const Options& options) {
  if constexpr (requires { options.data_format; }) {
    return options.data_format;
  } else {
    return "channels_last";
  }
}

}  // namespace cornu
