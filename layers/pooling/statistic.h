#pragma once

#include <cstdint>
#include <string_view>

namespace cornu::layers {

/// What a pooling layer takes of each window.
enum class Pooled : uint8_t { Average, Max };

/// Its part of the layer's name.
constexpr std::string_view name_of(Pooled statistic) { return statistic == Pooled::Max ? "Max" : "Average"; }

}  // namespace cornu::layers
