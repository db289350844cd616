#pragma once
// The values of Keras's arguments, as they are typed for a callback or a layer.

#include <cornu/core/config.h>

namespace cornu::cli {

/// A number, a truth value or null, as JSON or Python spells it.
std::optional<Config> parse_literal(std::string_view text);

}  // namespace cornu::cli
