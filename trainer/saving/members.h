#pragma once
// The members of a `.keras` archive.

#include <string_view>

namespace cornu::saving {

inline constexpr std::string_view kMetadataMember = "metadata.json";
inline constexpr std::string_view kConfigMember = "config.json";
inline constexpr std::string_view kWeightsMember = "model.weights.h5";
/// Ours, which Keras ignores.
inline constexpr std::string_view kExtrasMember = "cornu.json";

}  // namespace cornu::saving
