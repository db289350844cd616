#pragma once
// JSON as Python writes it: with bare Infinity and NaN. The locale has no effect on it.

#include <cornu/core/config.h>

namespace cornu::saving {

/// Text that is no JSON, that repeats a key, or that passes a limit of `limits.h` is an ArgumentError.
Config parse_json(std::string_view text);

/// ASCII text on one line. What `parse_json` would refuse is an ArgumentError, as is a string that is not UTF-8.
std::string to_json(const Config& config);

}  // namespace cornu::saving
