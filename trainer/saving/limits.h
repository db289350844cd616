#pragma once
// What a model's file may ask of its reader. docs/saving.md lists these.

#include <cstdint>

namespace cornu::saving::limits {

/// For each JSON member. A model inside another adds three levels.
inline constexpr uint64_t kJsonBytes = uint64_t{128} << 20;
inline constexpr uint64_t kJsonValues = 8'000'000;
inline constexpr uint64_t kJsonDepth = 200;

/// The calls of layers and ops in one run of a model. Sharing lets a short config ask for exponentially many.
inline constexpr uint64_t kCalls = 1'000'000;

/// Weights are made before they are matched with the stored ones, which is when a message can say most. This is how
/// many more values than the file holds may be made until then.
inline constexpr uint64_t kUnmatchedValues = uint64_t{1} << 20;

inline constexpr uint64_t kGroupDepth = 200;
inline constexpr uint64_t kPathBytes = 8192;
/// A compressed array may be larger than kBombBytes, or than kBombRatio times its stored size, but not both.
inline constexpr uint64_t kBombBytes = uint64_t{256} << 20;
inline constexpr uint64_t kBombRatio = 100;

}  // namespace cornu::saving::limits
